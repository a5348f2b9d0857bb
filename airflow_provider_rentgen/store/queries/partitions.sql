-- name: existing
SELECT child.relname
FROM pg_inherits
JOIN pg_class AS child ON child.oid = inhrelid
JOIN pg_class AS parent ON parent.oid = inhparent AND parent.relkind = 'p'
WHERE parent.relnamespace = 'rentgen'::regnamespace;

-- name: lock_creation
SELECT pg_advisory_xact_lock(hashtext('rentgen partitions'));

-- name: create
-- Attaching, unlike CREATE TABLE … PARTITION OF, lets readers and other writers go on.
CREATE TABLE rentgen.{partition} (LIKE rentgen.{table} INCLUDING STORAGE);
ALTER TABLE rentgen.{table} ATTACH PARTITION rentgen.{partition} FOR VALUES FROM (%(start)s) TO (%(end)s);

-- name: lock_out_writers
SELECT pg_advisory_xact_lock(hashtext('rentgen facts'));

-- name: count_old_chunks
SELECT count(*) FROM rentgen.raw_chunk WHERE day < %(kept_since)s;

-- name: limit_wait
-- New readers queue behind a waiting DROP or TRUNCATE, so it gives up rather than wait for a long one.
SET LOCAL lock_timeout = '20s';

-- name: drop
DROP TABLE IF EXISTS rentgen.{partition};

-- name: set_aside
CREATE TEMP TABLE kept ON COMMIT DROP AS
SELECT * FROM rentgen.{partition} WHERE run_id IN (SELECT unnest(%(run_ids)s::text[]));

-- name: put_back
TRUNCATE rentgen.{partition};
INSERT INTO rentgen.{partition} TABLE kept;

-- name: record_retention
INSERT INTO rentgen.retention AS old (kept_since) VALUES (%(kept_since)s)
ON CONFLICT (only_row) DO UPDATE SET kept_since = greatest(old.kept_since, excluded.kept_since);
UPDATE rentgen.census SET since = kept.since, until = greatest(until, kept.since)
FROM (SELECT %(kept_since)s::timestamp AT TIME ZONE 'UTC' AS since) AS kept WHERE census.since < kept.since;

-- name: sweep_links
-- Of the edges and links that no newer run has renewed, those stay that the kept runs bear out.
DELETE FROM rentgen.edge WHERE NOT declared AND last_at < %(kept_since)s;
INSERT INTO rentgen.edge (dataset_id, is_write, job_id, declared, first_at, last_at, last_run_id, facet_ids)
SELECT dataset_id, is_write, job_id, false, min(last_at), max(last_at),
       (array_agg(run_id ORDER BY last_at DESC, run_id DESC))[1], '{}'
FROM rentgen.access_day WHERE day < %(kept_since)s GROUP BY dataset_id, is_write, job_id
ON CONFLICT DO NOTHING;
DELETE FROM rentgen.absent_parent AS absent
WHERE NOT EXISTS (SELECT FROM rentgen.run_day WHERE parent_id = absent.run_id);
DELETE FROM rentgen.job_parent AS link WHERE by_root AND NOT EXISTS (
    SELECT FROM rentgen.absent_parent WHERE job_id = link.job_id AND task_job_id = link.parent_job_id
);

-- name: sweep
-- What only dropped events used. Declared edges and aliases have no runs to renew them, so they stay.
DELETE FROM rentgen.job
WHERE last_month < %(kept_since)s AND declared_at IS NULL AND NOT EXISTS (
    SELECT FROM rentgen.run_day, unnest(ARRAY[job_id, parent_job_id]) AS used WHERE day < %(kept_since)s AND used = id
) AND NOT EXISTS (
    -- A task that Airflow still has, however long ago it ran.
    SELECT FROM rentgen.current_facet AS held JOIN rentgen.facet ON facet.id = facet_id
    WHERE owner_id = job.id AND held.kind = 'Definition' AND body NOT LIKE '%%"is_removed":true}'
);
DELETE FROM rentgen.job_parent
WHERE NOT EXISTS (SELECT FROM rentgen.job WHERE id = job_id)
   OR NOT EXISTS (SELECT FROM rentgen.job WHERE id = parent_job_id);
DELETE FROM rentgen.dataset
WHERE last_month < %(kept_since)s AND id <> ALL(%(dataset_ids)s::bigint[])
  AND NOT EXISTS (SELECT FROM rentgen.edge WHERE dataset_id = id)
  AND NOT EXISTS (SELECT FROM rentgen.alias WHERE dataset_id = id);
DELETE FROM rentgen.current_facet
WHERE NOT EXISTS (SELECT FROM rentgen.job WHERE id = owner_id)
  AND NOT EXISTS (SELECT FROM rentgen.dataset WHERE id = owner_id);
DELETE FROM rentgen.facet
WHERE last_month < %(kept_since)s
  AND NOT EXISTS (SELECT FROM rentgen.current_facet WHERE facet_id = id)
  AND NOT EXISTS (SELECT FROM rentgen.edge, unnest(facet_ids) AS used WHERE declared AND used = id)
  AND NOT EXISTS (SELECT FROM rentgen.run_day, unnest(facet_ids) AS used WHERE day < %(kept_since)s AND used = id)
  AND NOT EXISTS (SELECT FROM rentgen.access_day, unnest(facet_ids) AS used WHERE day < %(kept_since)s AND used = id);
DELETE FROM rentgen.gap WHERE until < %(kept_since)s;

-- name: kept_since
SELECT coalesce(max(kept_since), '0001-01-01') FROM rentgen.retention;

-- name: forget_facts
-- The runs that outlived retention have no raw events to be made from again, so they stay.
CREATE TEMP TABLE kept_run ON COMMIT DROP AS SELECT * FROM rentgen.run_day WHERE day < %(kept_since)s;
CREATE TEMP TABLE kept_access ON COMMIT DROP AS SELECT * FROM rentgen.access_day WHERE day < %(kept_since)s;
TRUNCATE rentgen.run_day, rentgen.access_day;
INSERT INTO rentgen.run_day TABLE kept_run;
INSERT INTO rentgen.access_day TABLE kept_access;
DELETE FROM rentgen.edge WHERE NOT declared;
DELETE FROM rentgen.job_parent AS link WHERE NOT by_root
  AND NOT EXISTS (SELECT FROM kept_run WHERE job_id = link.job_id AND parent_job_id = link.parent_job_id);
