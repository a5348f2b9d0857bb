-- name: all_chunks
SELECT digest, day FROM rentgen.raw_chunk ORDER BY first_at, digest;

-- name: chunk
SELECT body FROM rentgen.raw_chunk WHERE digest = %(digest)s AND day = %(day)s;

-- name: chunks_of_run
-- Chunks that span the run's first or last event of a day. A run that lasts for months must not open them all.
SELECT chunk.digest, chunk.day
FROM rentgen.raw_chunk AS chunk
WHERE EXISTS (
    SELECT FROM rentgen.run_day AS run,
        unnest(ARRAY[run.first_at, run.started_at, run.last_at, run.completed_at, run.failed_at]) AS moment
    WHERE run.run_id = %(run_id)s AND moment BETWEEN chunk.first_at AND chunk.last_at
) OR EXISTS (
    SELECT FROM rentgen.run_day AS run
    WHERE run.run_id = %(run_id)s AND run.last_at - run.first_at < interval '1 hour'
      AND chunk.first_at <= run.last_at AND chunk.last_at >= run.first_at
)
ORDER BY chunk.last_at DESC;
