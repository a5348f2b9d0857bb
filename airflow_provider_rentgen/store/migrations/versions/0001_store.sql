-- Ids of jobs, datasets and facets are hashes of what they name (events/model.py), so writers need no look-ups.
-- There are no foreign keys: a parent, an alias or a job may be described by an event that arrives later.

CREATE TABLE rentgen.job (
    id bigint PRIMARY KEY,
    namespace text NOT NULL,
    name text NOT NULL,
    kind text,  -- events.model.JobKind; NULL while no event has said
    integration text,
    dag_id text,
    task_id text,
    declared_at timestamptz,  -- of the newest declaration, whose edges replace those declared earlier
    last_month date NOT NULL  -- of the newest event that used the row, so that retention can let it go
);
CREATE INDEX job_by_dag ON rentgen.job (dag_id) WHERE dag_id IS NOT NULL;

CREATE TABLE rentgen.dataset (
    id bigint PRIMARY KEY,
    namespace text NOT NULL,
    name text NOT NULL,
    last_month date NOT NULL
);
-- Names are cut to fit an index entry. The first finds what lies under a folder, the second a name by its ending.
CREATE INDEX dataset_by_start ON rentgen.dataset ((left(name, 500)) COLLATE "C");
CREATE INDEX dataset_by_ending ON rentgen.dataset ((left(reverse(lower(name)), 500)) COLLATE "C");

-- Two names of one dataset, stored in both directions. Queries join them, so an alias applies to all history.
CREATE TABLE rentgen.alias (
    dataset_id bigint,
    other_id bigint,
    PRIMARY KEY (dataset_id, other_id)
);

-- Each distinct schema, column mapping, SQL text and so on, once. events/facets.py has the type of each kind.
CREATE TABLE rentgen.facet (
    id bigint PRIMARY KEY,
    kind text NOT NULL,
    body text NOT NULL,  -- JSON; jsonb would refuse the NULs that error messages hold
    last_month date NOT NULL
);

-- The newest facet of each kind that describes a job or a dataset.
CREATE TABLE rentgen.current_facet (
    owner_id bigint,
    kind text,
    seen_at timestamptz NOT NULL,
    facet_id bigint NOT NULL,
    PRIMARY KEY (owner_id, kind)
) WITH (fillfactor = 70);

-- That a job reads or writes a dataset: seen in runs, or declared by a JobEvent.
CREATE TABLE rentgen.edge (
    dataset_id bigint,
    is_write boolean,
    job_id bigint,
    declared boolean,
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    last_run_id text COLLATE "C",
    facet_ids bigint[] NOT NULL,  -- of the newest declaration; empty unless declared
    PRIMARY KEY (dataset_id, is_write, job_id, declared)
) WITH (fillfactor = 70);
CREATE INDEX edge_by_job ON rentgen.edge (job_id);

-- That runs of one job have had a run of another as their parent.
CREATE TABLE rentgen.job_parent (
    job_id bigint,
    parent_job_id bigint,
    PRIMARY KEY (job_id, parent_job_id)
);
CREATE INDEX job_parent_by_parent ON rentgen.job_parent (parent_job_id);

-- What one UTC day's events said about a run of any grain: DAG run, task attempt, application or operation.
-- Every column merges by minimum, maximum or union, so order, batching and copies make no difference.
CREATE TABLE rentgen.run_day (
    run_id text COLLATE "C",
    day date,
    first_at timestamptz NOT NULL,
    started_at timestamptz,
    last_at timestamptz NOT NULL,
    completed_at timestamptz,
    failed_at timestamptz,
    aborted_at timestamptz,
    job_id bigint NOT NULL,
    parent_id text COLLATE "C",
    parent_job_id bigint,
    root_id text COLLATE "C",
    dag_run_key bigint,  -- events.model.dag_run_key: shared by a DAG run's tasks, tries and clears
    dag_run_id text COLLATE "C",
    map_index integer,
    try_number integer,
    logical_at timestamptz,
    interval_start timestamptz,
    interval_end timestamptz,
    run_after timestamptz,
    facet_ids bigint[] NOT NULL,
    PRIMARY KEY (run_id, day)
) PARTITION BY RANGE (day);
CREATE INDEX run_day_by_job ON rentgen.run_day (job_id, day);
CREATE INDEX run_day_by_parent ON rentgen.run_day (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX run_day_by_dag_run ON rentgen.run_day (dag_run_key) WHERE dag_run_key IS NOT NULL;
-- Runs that outlasted their day: the only ones from before a window that can reach into it.
CREATE INDEX run_day_unfinished ON rentgen.run_day (job_id)
    WHERE coalesce(greatest(completed_at, failed_at, aborted_at) < last_at, true);

-- What one day's events said about a run's read or write of a dataset.
CREATE TABLE rentgen.access_day (
    run_id text COLLATE "C",
    dataset_id bigint,
    is_write boolean,
    day date,
    last_at timestamptz NOT NULL,
    job_id bigint NOT NULL,
    row_count bigint,
    byte_count bigint,
    failed_checks integer,  -- NULL when no check was reported
    facet_ids bigint[] NOT NULL,
    PRIMARY KEY (run_id, dataset_id, is_write, day)
) PARTITION BY RANGE (day);
CREATE INDEX access_day_by_dataset ON rentgen.access_day (dataset_id, is_write, day);
CREATE INDEX access_day_failed_checks ON rentgen.access_day (day) WHERE failed_checks > 0;

CREATE FUNCTION rentgen.union_ids(bigint[], bigint[]) RETURNS bigint[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN $1 = $2 THEN $1 ELSE ARRAY(SELECT DISTINCT unnest($1 || $2) ORDER BY 1) END;
CREATE AGGREGATE rentgen.all_ids(bigint[]) (SFUNC = rentgen.union_ids, STYPE = bigint[], PARALLEL = SAFE);

-- Whole runs and accesses. Filter these on their GROUP BY columns only; find those in the tables above.
CREATE VIEW rentgen.run AS
SELECT run_id, min(first_at) AS first_at, min(started_at) AS started_at, max(last_at) AS last_at,
       max(completed_at) AS completed_at, max(failed_at) AS failed_at, max(aborted_at) AS aborted_at,
       max(job_id) AS job_id, max(parent_id) AS parent_id, max(parent_job_id) AS parent_job_id,
       max(root_id) AS root_id, max(dag_run_key) AS dag_run_key, max(dag_run_id) AS dag_run_id,
       max(map_index) AS map_index, max(try_number) AS try_number, max(logical_at) AS logical_at,
       max(interval_start) AS interval_start, max(interval_end) AS interval_end, max(run_after) AS run_after,
       rentgen.all_ids(facet_ids) AS facet_ids
FROM rentgen.run_day GROUP BY run_id;

CREATE VIEW rentgen.access AS
SELECT run_id, dataset_id, is_write, max(last_at) AS last_at, max(job_id) AS job_id, max(row_count) AS row_count,
       max(byte_count) AS byte_count, max(failed_checks) AS failed_checks, rentgen.all_ids(facet_ids) AS facet_ids
FROM rentgen.access_day GROUP BY run_id, dataset_id, is_write;

-- Events as they arrived: JSON Lines, compressed with zstd. They may hold secrets.
CREATE TABLE rentgen.raw_chunk (
    digest bytea,
    day date,  -- of first_at; a chunk never spans two months
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    event_count integer NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (digest, day)
) PARTITION BY RANGE (day);
ALTER TABLE rentgen.raw_chunk ALTER body SET STORAGE EXTERNAL;
CREATE INDEX raw_chunk_by_time ON rentgen.raw_chunk (last_at);

CREATE TABLE rentgen.dead_letter (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,  -- of source, position and body, so that a repeated read adds nothing
    source text NOT NULL,
    position text NOT NULL,
    reason text NOT NULL,
    body bytea NOT NULL,  -- compressed with zstd
    rejected_at timestamptz NOT NULL DEFAULT now()
);

-- The buffer for deployments with no Kafka.
CREATE TABLE rentgen.inbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    received_at timestamptz NOT NULL DEFAULT now(),
    body bytea NOT NULL
);

-- When each source was last read, and how many events it still held then.
CREATE TABLE rentgen.ingest_status (
    source text PRIMARY KEY,
    read_at timestamptz NOT NULL,
    backlog bigint NOT NULL
);

-- Events that are known to be lost. A NULL bound is unknown.
CREATE TABLE rentgen.gap (
    source text,
    reason text,
    since timestamptz,
    until timestamptz,
    found_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (source, reason)
);

-- Facts before this day have been dropped by retention.
CREATE TABLE rentgen.retention (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    kept_since date NOT NULL
);
