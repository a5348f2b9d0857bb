-- name: limit_time
-- So that a sender that has given up does not leave a connection waiting for a lock.
SELECT set_config('statement_timeout', %(milliseconds)s::text, true)

-- name: add_to_inbox
INSERT INTO rentgen.inbox (body) SELECT unnest(%(bodies)s::bytea[])

-- name: survey_inbox
SELECT now(), count(*), max(id), min(received_at) FROM rentgen.inbox

-- name: read_inbox
-- Rows up to a total size, and at least one. Of an event past the limit, enough is read to refuse it.
SELECT id, substring(body FOR %(longest)s)
FROM (
    SELECT id, body, sum(octet_length(body)) OVER (ORDER BY id) - octet_length(body) AS bytes_before
    FROM (
        SELECT id, body FROM rentgen.inbox WHERE id > %(after)s AND id <= %(last)s ORDER BY id LIMIT %(rows)s
    ) AS page
) AS sized
WHERE bytes_before < %(bytes)s
ORDER BY id

-- name: delete_from_inbox
DELETE FROM rentgen.inbox WHERE id = ANY(%(ids)s::bigint[])

-- name: set_status
INSERT INTO rentgen.ingest_status AS status (source, read_at, backlog) VALUES (%(source)s, %(read_at)s, %(backlog)s)
ON CONFLICT (source) DO UPDATE SET read_at = excluded.read_at, backlog = excluded.backlog
WHERE status.read_at <= excluded.read_at

-- name: statuses
SELECT source, nullif(read_at, 'epoch'), backlog, by_hand FROM rentgen.source ORDER BY source

-- name: add_gap
-- A repeated report widens the gap. An unknown bound stays unknown.
INSERT INTO rentgen.gap AS gap (source, reason, since, until) VALUES (%(source)s, %(reason)s, %(since)s, %(until)s)
ON CONFLICT (source, reason) DO UPDATE SET
    since = CASE WHEN gap.since IS NOT NULL AND excluded.since IS NOT NULL THEN least(gap.since, excluded.since) END,
    until = greatest(gap.until, excluded.until)

-- name: shorten_gap
UPDATE rentgen.gap SET until = least(until, greatest(since, %(until)s))
WHERE source = %(source)s AND reason = %(reason)s

-- name: gaps
SELECT source, reason, since, until FROM rentgen.gap ORDER BY until DESC, source, reason

-- name: close_gap
DELETE FROM rentgen.gap WHERE source = %(source)s AND reason = %(reason)s

-- name: unread_topics
-- A topic that ingest reads on a schedule may have taken events at any time since the last read.
SELECT DISTINCT topic_id, nullif(source.read_at, 'epoch')
FROM rentgen.source JOIN rentgen.kafka_offset USING (source, cluster_id)
WHERE source = %(source)s AND (backlog > 0 OR NOT by_hand)

-- name: forget_source
WITH offsets AS (DELETE FROM rentgen.kafka_offset WHERE source = %(source)s RETURNING 1),
     statuses AS (DELETE FROM rentgen.ingest_status WHERE source = %(source)s RETURNING 1)
SELECT EXISTS (TABLE offsets UNION ALL TABLE statuses)

-- name: now
SELECT clock_timestamp()

-- name: lock_source
SELECT pg_advisory_xact_lock(hashtext('rentgen source'), hashtext(%(source)s))

-- name: offsets
SELECT cluster_id, partition, topic_id, next_offset, last_message_at
FROM rentgen.kafka_offset WHERE source = %(source)s

-- name: delete_offsets
DELETE FROM rentgen.kafka_offset WHERE source = %(source)s AND cluster_id = %(cluster_id)s

-- name: add_partition
-- One that is added to a known topic did not exist at the last read. Of a new topic nothing is known: hence `epoch`.
INSERT INTO rentgen.kafka_offset (source, cluster_id, partition, topic_id, next_offset, end_offset, read_at)
SELECT %(source)s, %(cluster_id)s, %(partition)s, %(topic_id)s, 0, 0, coalesce(min(read_at), 'epoch')
FROM rentgen.kafka_offset WHERE source = %(source)s AND cluster_id = %(cluster_id)s

-- name: note_progress
-- `read_at` moves to the time at which Kafka was asked only once all that it held then is stored. If transactions
-- overlap, no read gets that far, so the oldest end that is not yet reached is kept as a goal for later reads.
UPDATE rentgen.kafka_offset AS place SET
    read_at = greatest(read_at, CASE WHEN next_offset >= seen.end_offset THEN %(asked_at)s
                                     WHEN next_offset >= goal_offset THEN goal_at END),
    goal_at = CASE WHEN goal_offset BETWEEN next_offset + 1 AND seen.end_offset THEN goal_at ELSE %(asked_at)s END,
    goal_offset = CASE WHEN goal_offset BETWEEN next_offset + 1 AND seen.end_offset THEN goal_offset
                       ELSE seen.end_offset END,
    end_offset = CASE WHEN asked_at > %(asked_at)s THEN place.end_offset ELSE seen.end_offset END,
    asked_at = greatest(asked_at, %(asked_at)s)
FROM unnest(%(partitions)s::integer[], %(ends)s::bigint[]) AS seen (partition, end_offset)
WHERE source = %(source)s AND cluster_id = %(cluster_id)s AND topic_id = %(topic_id)s
  AND place.partition = seen.partition

-- name: move_offset
-- Changes no row if another ingest has moved the offset since this one read it.
UPDATE rentgen.kafka_offset
SET next_offset = %(next_offset)s, last_message_at = coalesce(%(last_message_at)s, last_message_at)
WHERE source = %(source)s AND cluster_id = %(cluster_id)s AND partition = %(partition)s
  AND topic_id = %(topic_id)s AND next_offset = %(expected)s

-- name: set_topic_status
-- A topic is only as fresh as its stalest partition, whichever worker reads that.
INSERT INTO rentgen.ingest_status (source, read_at, backlog)
SELECT source, min(read_at), sum(greatest(end_offset - next_offset, 0))
FROM rentgen.kafka_offset WHERE source = %(source)s AND cluster_id = %(cluster_id)s GROUP BY source
ON CONFLICT (source) DO UPDATE SET read_at = excluded.read_at, backlog = excluded.backlog

-- name: last_read
SELECT read_at FROM rentgen.ingest_status WHERE source = %(source)s

-- name: describe_database
SELECT split_part(current_setting('server_version'), ' ', 1), current_database(), current_user,
       current_setting('transaction_read_only')::boolean, pg_has_role(relowner, 'USAGE')
FROM pg_class WHERE oid = 'rentgen.run_day'::regclass
