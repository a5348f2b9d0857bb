SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA rentgen;
CREATE FUNCTION rentgen.union_ids(bigint[], bigint[]) RETURNS bigint[]
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN ($1 = $2) THEN $1 ELSE ARRAY(SELECT DISTINCT unnest(($1 || $2)) AS unnest ORDER BY (unnest(($1 || $2)))) END;
CREATE AGGREGATE rentgen.all_ids(bigint[]) (
    SFUNC = rentgen.union_ids,
    STYPE = bigint[],
    PARALLEL = safe
);
CREATE TABLE rentgen.access_day (
    run_id text NOT NULL COLLATE pg_catalog."C",
    dataset_id bigint NOT NULL,
    is_write boolean NOT NULL,
    day date NOT NULL,
    last_at timestamp with time zone NOT NULL,
    job_id bigint NOT NULL,
    row_count bigint,
    byte_count bigint,
    failed_checks integer,
    facet_ids bigint[] NOT NULL
)
PARTITION BY RANGE (day);
CREATE VIEW rentgen.access AS
 SELECT access_day.run_id,
    access_day.dataset_id,
    access_day.is_write,
    max(access_day.last_at) AS last_at,
    max(access_day.job_id) AS job_id,
    max(access_day.row_count) AS row_count,
    max(access_day.byte_count) AS byte_count,
    max(access_day.failed_checks) AS failed_checks,
    rentgen.all_ids(access_day.facet_ids) AS facet_ids
   FROM rentgen.access_day
  GROUP BY access_day.run_id, access_day.dataset_id, access_day.is_write;
CREATE TABLE rentgen.access_day_2026_03 (
    run_id text NOT NULL COLLATE pg_catalog."C",
    dataset_id bigint NOT NULL,
    is_write boolean NOT NULL,
    day date NOT NULL,
    last_at timestamp with time zone NOT NULL,
    job_id bigint NOT NULL,
    row_count bigint,
    byte_count bigint,
    failed_checks integer,
    facet_ids bigint[] NOT NULL
);
CREATE TABLE rentgen.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE rentgen.alias (
    dataset_id bigint NOT NULL,
    other_id bigint NOT NULL
);
CREATE TABLE rentgen.confirmation (
    incident_id bigint NOT NULL,
    step_key text NOT NULL,
    kind text NOT NULL,
    at timestamp with time zone NOT NULL
);
CREATE TABLE rentgen.current_facet (
    owner_id bigint NOT NULL,
    kind text NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    facet_id bigint NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE rentgen.dataset (
    id bigint NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    last_month date NOT NULL
);
CREATE TABLE rentgen.dead_letter (
    id bigint NOT NULL,
    digest bytea NOT NULL,
    source text NOT NULL,
    "position" text NOT NULL,
    reason text NOT NULL,
    body bytea NOT NULL,
    rejected_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE rentgen.dead_letter ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME rentgen.dead_letter_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE rentgen.edge (
    dataset_id bigint NOT NULL,
    is_write boolean NOT NULL,
    job_id bigint NOT NULL,
    declared boolean NOT NULL,
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    last_run_id text COLLATE pg_catalog."C",
    facet_ids bigint[] NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE rentgen.facet (
    id bigint NOT NULL,
    kind text NOT NULL,
    body text NOT NULL,
    last_month date NOT NULL
);
CREATE TABLE rentgen.gap (
    source text NOT NULL,
    reason text NOT NULL,
    since timestamp with time zone,
    until timestamp with time zone,
    found_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE rentgen.hold (
    dag_id text NOT NULL,
    run_id text NOT NULL,
    task_id text NOT NULL,
    map_index integer NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE rentgen.inbox (
    id bigint NOT NULL,
    received_at timestamp with time zone DEFAULT now() NOT NULL,
    body bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
ALTER TABLE rentgen.inbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME rentgen.inbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE rentgen.incident (
    id bigint NOT NULL,
    title text NOT NULL,
    status text DEFAULT 'open'::text NOT NULL,
    datasets text[] NOT NULL,
    columns text[] NOT NULL,
    slice text,
    since timestamp with time zone NOT NULL,
    until timestamp with time zone,
    rerun_writers boolean NOT NULL,
    notes text NOT NULL,
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE rentgen.incident_history (
    id bigint NOT NULL,
    incident_id bigint NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    text text NOT NULL,
    step_keys text[] NOT NULL,
    step_labels text[] NOT NULL,
    owners_to_tell text[]
);
ALTER TABLE rentgen.incident_history ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME rentgen.incident_history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE rentgen.incident ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME rentgen.incident_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE rentgen.incident_plan (
    incident_id bigint NOT NULL,
    incident_updated_at timestamp with time zone NOT NULL,
    made_at timestamp with time zone NOT NULL,
    plan bytea NOT NULL
);
CREATE TABLE rentgen.ingest_status (
    source text NOT NULL,
    read_at timestamp with time zone NOT NULL,
    backlog bigint NOT NULL
);
CREATE TABLE rentgen.job (
    id bigint NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    kind text,
    integration text,
    dag_id text,
    task_id text,
    declared_at timestamp with time zone,
    last_month date NOT NULL
);
CREATE TABLE rentgen.job_parent (
    job_id bigint NOT NULL,
    parent_job_id bigint NOT NULL
);
CREATE TABLE rentgen.kafka_offset (
    source text NOT NULL,
    cluster_id text NOT NULL,
    partition integer NOT NULL,
    topic_id text NOT NULL,
    next_offset bigint NOT NULL,
    last_message_at timestamp with time zone,
    end_offset bigint NOT NULL,
    read_at timestamp with time zone NOT NULL
);
CREATE TABLE rentgen.producer_token (
    name text NOT NULL,
    digest bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    last_used_at timestamp with time zone
);
CREATE TABLE rentgen.raw_chunk (
    digest bytea NOT NULL,
    day date NOT NULL,
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    event_count integer NOT NULL,
    body bytea NOT NULL
)
PARTITION BY RANGE (day);
ALTER TABLE ONLY rentgen.raw_chunk ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE TABLE rentgen.raw_chunk_2026_03 (
    digest bytea NOT NULL,
    day date NOT NULL,
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    event_count integer NOT NULL,
    body bytea NOT NULL
);
ALTER TABLE ONLY rentgen.raw_chunk_2026_03 ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE TABLE rentgen.recovery (
    id bigint NOT NULL,
    incident_id bigint NOT NULL,
    state text DEFAULT 'starting'::text NOT NULL,
    approved_by text NOT NULL,
    approved_at timestamp with time zone DEFAULT now() NOT NULL,
    concurrency integer NOT NULL,
    latest_version boolean NOT NULL,
    plan bytea NOT NULL,
    started_at timestamp with time zone,
    steps_ended_at timestamp with time zone,
    finished_at timestamp with time zone,
    check_at timestamp with time zone DEFAULT now() NOT NULL,
    check_problem text,
    proof text
);
ALTER TABLE rentgen.recovery ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME rentgen.recovery_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE rentgen.recovery_step (
    recovery_id bigint NOT NULL,
    id integer NOT NULL,
    key text NOT NULL,
    revision integer DEFAULT 0 NOT NULL,
    state text NOT NULL,
    claimed boolean DEFAULT false NOT NULL,
    awaited boolean DEFAULT false NOT NULL,
    attention boolean DEFAULT false NOT NULL,
    body text NOT NULL
);
CREATE TABLE rentgen.recovery_worker (
    only_row boolean DEFAULT true NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    problem text,
    CONSTRAINT recovery_worker_only_row_check CHECK (only_row)
);
CREATE TABLE rentgen.retention (
    only_row boolean DEFAULT true NOT NULL,
    kept_since date NOT NULL,
    CONSTRAINT retention_only_row_check CHECK (only_row)
);
CREATE TABLE rentgen.run_day (
    run_id text NOT NULL COLLATE pg_catalog."C",
    day date NOT NULL,
    first_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    last_at timestamp with time zone NOT NULL,
    completed_at timestamp with time zone,
    failed_at timestamp with time zone,
    aborted_at timestamp with time zone,
    job_id bigint NOT NULL,
    parent_id text COLLATE pg_catalog."C",
    parent_job_id bigint,
    root_id text COLLATE pg_catalog."C",
    dag_run_key bigint,
    dag_run_id text COLLATE pg_catalog."C",
    map_index integer,
    try_number integer,
    logical_at timestamp with time zone,
    interval_start timestamp with time zone,
    interval_end timestamp with time zone,
    run_after timestamp with time zone,
    facet_ids bigint[] NOT NULL
)
PARTITION BY RANGE (day);
CREATE VIEW rentgen.run AS
 SELECT run_day.run_id,
    min(run_day.first_at) AS first_at,
    min(run_day.started_at) AS started_at,
    max(run_day.last_at) AS last_at,
    max(run_day.completed_at) AS completed_at,
    max(run_day.failed_at) AS failed_at,
    max(run_day.aborted_at) AS aborted_at,
    max(run_day.job_id) AS job_id,
    max(run_day.parent_id) AS parent_id,
    max(run_day.parent_job_id) AS parent_job_id,
    max(run_day.root_id) AS root_id,
    max(run_day.dag_run_key) AS dag_run_key,
    max(run_day.dag_run_id) AS dag_run_id,
    max(run_day.map_index) AS map_index,
    max(run_day.try_number) AS try_number,
    max(run_day.logical_at) AS logical_at,
    max(run_day.interval_start) AS interval_start,
    max(run_day.interval_end) AS interval_end,
    max(run_day.run_after) AS run_after,
    rentgen.all_ids(run_day.facet_ids) AS facet_ids
   FROM rentgen.run_day
  GROUP BY run_day.run_id;
CREATE TABLE rentgen.run_day_2026_03 (
    run_id text NOT NULL COLLATE pg_catalog."C",
    day date NOT NULL,
    first_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    last_at timestamp with time zone NOT NULL,
    completed_at timestamp with time zone,
    failed_at timestamp with time zone,
    aborted_at timestamp with time zone,
    job_id bigint NOT NULL,
    parent_id text COLLATE pg_catalog."C",
    parent_job_id bigint,
    root_id text COLLATE pg_catalog."C",
    dag_run_key bigint,
    dag_run_id text COLLATE pg_catalog."C",
    map_index integer,
    try_number integer,
    logical_at timestamp with time zone,
    interval_start timestamp with time zone,
    interval_end timestamp with time zone,
    run_after timestamp with time zone,
    facet_ids bigint[] NOT NULL
);
ALTER TABLE ONLY rentgen.access_day ATTACH PARTITION rentgen.access_day_2026_03 FOR VALUES FROM ('2026-03-01') TO ('2026-04-01');
ALTER TABLE ONLY rentgen.raw_chunk ATTACH PARTITION rentgen.raw_chunk_2026_03 FOR VALUES FROM ('2026-03-01') TO ('2026-04-01');
ALTER TABLE ONLY rentgen.run_day ATTACH PARTITION rentgen.run_day_2026_03 FOR VALUES FROM ('2026-03-01') TO ('2026-04-01');
INSERT INTO rentgen.access_day_2026_03 VALUES
	('01a27ac6-ea58-5866-a2a3-cf3d492d1541', -8030556754028100438, true, '2026-03-01', '2026-03-01 01:30:00+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('01a27ac6-ea58-5866-a2a3-cf3d492d1541', 1600173765340203485, false, '2026-03-01', '2026-03-01 01:30:00+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('068b98b5-e0aa-5d7a-b288-7de677d97c74', -7075984536527126929, false, '2026-03-02', '2026-03-02 02:12:00+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('068b98b5-e0aa-5d7a-b288-7de677d97c74', -6305508220310379912, true, '2026-03-02', '2026-03-02 02:12:00+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('078c2670-58d1-52a6-a547-53e4d557381d', -7075984536527126929, false, '2026-03-03', '2026-03-03 02:12:00+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('078c2670-58d1-52a6-a547-53e4d557381d', -6305508220310379912, true, '2026-03-03', '2026-03-03 02:12:00+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('0b461b4f-8384-5872-8d61-58add350b1f5', -7075984536527126929, false, '2026-03-01', '2026-03-01 02:12:00+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('0b461b4f-8384-5872-8d61-58add350b1f5', -6305508220310379912, true, '2026-03-01', '2026-03-01 02:12:00+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('1a0b88b1-229f-5dde-b5c7-8c2958c8ea95', -7075984536527126929, true, '2026-03-04', '2026-03-04 01:12:00+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('1a0b88b1-229f-5dde-b5c7-8c2958c8ea95', 2347019624886871139, false, '2026-03-04', '2026-03-04 01:12:00+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('26794c6f-8bbc-54ee-97fc-6cbfea937fe7', -4393327116107501350, true, '2026-03-01', '2026-03-01 03:12:00+00', -5502891900155671645, NULL, NULL, NULL, '{}'),
	('41d14072-8e55-58bc-adc1-917ca3948aac', -8030556754028100438, false, '2026-03-01', '2026-03-01 03:30:00+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('41d14072-8e55-58bc-adc1-917ca3948aac', -4393327116107501350, true, '2026-03-01', '2026-03-01 03:30:00+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('4542f42b-f113-5ea3-853c-151e1db4d7b1', -4393327116107501350, true, '2026-03-04', '2026-03-04 03:12:00+00', -5502891900155671645, NULL, NULL, NULL, '{}'),
	('498a4385-9d4c-5149-b845-10204269525f', -8030556754028100438, false, '2026-03-02', '2026-03-02 03:30:00+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('498a4385-9d4c-5149-b845-10204269525f', -4393327116107501350, true, '2026-03-02', '2026-03-02 03:30:00+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('543deaf7-fd32-5252-88df-a16b2cca698d', -7075984536527126929, false, '2026-03-04', '2026-03-04 02:12:00+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('543deaf7-fd32-5252-88df-a16b2cca698d', -6305508220310379912, true, '2026-03-04', '2026-03-04 02:12:00+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('6b4348a2-1eef-5416-b04e-69fcf04230b2', -8030556754028100438, true, '2026-03-03', '2026-03-03 01:30:00+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('6b4348a2-1eef-5416-b04e-69fcf04230b2', 1600173765340203485, false, '2026-03-03', '2026-03-03 01:30:00+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('6fefb3cb-f647-5549-beff-aed6768caf2b', -8817807602323601019, true, '2026-03-02', '2026-03-02 04:12:00+00', -6064373259483406032, NULL, NULL, NULL, '{}'),
	('6fefb3cb-f647-5549-beff-aed6768caf2b', -1774866341452202277, false, '2026-03-02', '2026-03-02 04:12:00+00', -6064373259483406032, NULL, NULL, NULL, '{}'),
	('702c42da-b512-5074-9555-fbcf888b835e', -8132167586439181980, true, '2026-03-02', '2026-03-02 04:12:00+00', -6390530975876492817, NULL, NULL, NULL, '{}'),
	('702c42da-b512-5074-9555-fbcf888b835e', -1774866341452202277, false, '2026-03-02', '2026-03-02 04:12:00+00', -6390530975876492817, NULL, NULL, NULL, '{}'),
	('71826be6-fbac-50e5-8bfd-f90d7b5a3894', -1774866341452202277, false, '2026-03-02', '2026-03-02 01:12:00+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('71826be6-fbac-50e5-8bfd-f90d7b5a3894', 1600173765340203485, true, '2026-03-02', '2026-03-02 01:12:00+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('79b1d5cd-1750-55cf-a43a-70b475d6adf5', -7075984536527126929, true, '2026-03-02', '2026-03-02 01:12:00+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('79b1d5cd-1750-55cf-a43a-70b475d6adf5', 2347019624886871139, false, '2026-03-02', '2026-03-02 01:12:00+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('81331ac4-3f2a-54c1-8fc4-cebf92560601', -7075984536527126929, true, '2026-03-03', '2026-03-03 01:12:00+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('81331ac4-3f2a-54c1-8fc4-cebf92560601', 2347019624886871139, false, '2026-03-03', '2026-03-03 01:12:00+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('842c997d-a364-5397-95c2-9a4779da3b67', -7075984536527126929, false, '2026-03-02', '2026-03-02 07:00:00+00', -2194909217547440857, NULL, NULL, NULL, '{9012970638138869475}'),
	('842c997d-a364-5397-95c2-9a4779da3b67', -7068328244655564603, true, '2026-03-02', '2026-03-02 07:00:00+00', -2194909217547440857, NULL, NULL, NULL, '{}'),
	('8cae76fb-9697-5a27-bd9c-906b5bf115b4', -4393327116107501350, true, '2026-03-03', '2026-03-03 03:12:00+00', -5502891900155671645, NULL, NULL, NULL, '{}'),
	('8fc24b16-75df-5212-bdbd-7faefc12da82', -8030556754028100438, false, '2026-03-03', '2026-03-03 03:30:00+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('8fc24b16-75df-5212-bdbd-7faefc12da82', -4393327116107501350, true, '2026-03-03', '2026-03-03 03:30:00+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('9835d973-13dd-510c-bd5a-051fbc874e86', -1774866341452202277, false, '2026-03-03', '2026-03-03 01:12:00+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('9835d973-13dd-510c-bd5a-051fbc874e86', 1600173765340203485, true, '2026-03-03', '2026-03-03 01:12:00+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('9857eef5-329f-55e8-8720-535fa85b9f40', 5972650878951933720, true, '2026-03-03', '2026-03-03 01:12:00+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('9857eef5-329f-55e8-8720-535fa85b9f40', 8234903517286050523, false, '2026-03-03', '2026-03-03 01:12:00+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('a1337355-43fa-5392-a183-4077ab2b823b', -8030556754028100438, true, '2026-03-02', '2026-03-02 01:30:00+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('a1337355-43fa-5392-a183-4077ab2b823b', 1600173765340203485, false, '2026-03-02', '2026-03-02 01:30:00+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('a8d5001d-9668-505a-b233-158124109dd8', -1774866341452202277, false, '2026-03-01', '2026-03-01 01:12:00+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('a8d5001d-9668-505a-b233-158124109dd8', 1600173765340203485, true, '2026-03-01', '2026-03-01 01:12:00+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('b82326b2-efcc-5d59-9221-78282a0857b3', 5972650878951933720, true, '2026-03-04', '2026-03-04 01:12:00+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('b82326b2-efcc-5d59-9221-78282a0857b3', 8234903517286050523, false, '2026-03-04', '2026-03-04 01:12:00+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('bcc59837-c0d7-5b0c-82b5-f8be711378a6', -8030556754028100438, true, '2026-03-04', '2026-03-04 01:30:00+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('bcc59837-c0d7-5b0c-82b5-f8be711378a6', 1600173765340203485, false, '2026-03-04', '2026-03-04 01:30:00+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('bcd353ef-b8c3-5b05-bcc3-0abe9c067b96', -1774866341452202277, false, '2026-03-04', '2026-03-04 01:12:00+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('bcd353ef-b8c3-5b05-bcc3-0abe9c067b96', 1600173765340203485, true, '2026-03-04', '2026-03-04 01:12:00+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('be39c325-cc22-5c6e-8120-019d9345faca', -4393327116107501350, true, '2026-03-02', '2026-03-02 03:12:00+00', -5502891900155671645, NULL, NULL, NULL, '{}'),
	('c4cafa59-002a-5ce6-ad1f-f873a85ee84d', -8030556754028100438, false, '2026-03-04', '2026-03-04 03:30:00+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('c4cafa59-002a-5ce6-ad1f-f873a85ee84d', -4393327116107501350, true, '2026-03-04', '2026-03-04 03:30:00+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('cc5df9d6-f092-5c75-a6b4-c451357487c7', -7075984536527126929, true, '2026-03-01', '2026-03-01 01:12:00+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('cc5df9d6-f092-5c75-a6b4-c451357487c7', 2347019624886871139, false, '2026-03-01', '2026-03-01 01:12:00+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('d08ae95f-28db-5b61-bf08-8bf2dc04d776', 5972650878951933720, true, '2026-03-01', '2026-03-01 01:12:00+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('d08ae95f-28db-5b61-bf08-8bf2dc04d776', 8234903517286050523, false, '2026-03-01', '2026-03-01 01:12:00+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('d932087a-666f-51e2-8651-58f1c20b1c11', 5972650878951933720, true, '2026-03-02', '2026-03-02 01:12:00+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('d932087a-666f-51e2-8651-58f1c20b1c11', 8234903517286050523, false, '2026-03-02', '2026-03-02 01:12:00+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('4dca5dca-505e-59e0-bdf4-aed5929dbff5', -7075984536527126929, true, '2026-03-04', '2026-03-04 09:00:02.195369+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('4dca5dca-505e-59e0-bdf4-aed5929dbff5', 2347019624886871139, false, '2026-03-04', '2026-03-04 09:00:02.195369+00', -6058687401545640653, NULL, NULL, NULL, '{}'),
	('70f9cec6-46ae-5da4-bd55-84810d5102db', -7075984536527126929, false, '2026-03-04', '2026-03-04 09:00:02.240536+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('70f9cec6-46ae-5da4-bd55-84810d5102db', -6305508220310379912, true, '2026-03-04', '2026-03-04 09:00:02.240536+00', -2025726093416697682, NULL, NULL, NULL, '{}'),
	('73bd8d84-4308-50f4-9a69-613e4d740219', 5972650878951933720, true, '2026-03-04', '2026-03-04 09:59:59.339494+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('73bd8d84-4308-50f4-9a69-613e4d740219', 8234903517286050523, false, '2026-03-04', '2026-03-04 09:59:59.339494+00', 2470727412527861136, NULL, NULL, NULL, '{}'),
	('5b5af6b4-b9b1-5aa8-bacc-ca8c5ccde8ad', -1774866341452202277, false, '2026-03-04', '2026-03-04 11:59:59.471942+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('5b5af6b4-b9b1-5aa8-bacc-ca8c5ccde8ad', 1600173765340203485, true, '2026-03-04', '2026-03-04 11:59:59.471942+00', 6670380598276563211, NULL, NULL, NULL, '{}'),
	('9d608c02-86e0-5a26-a271-65aafa100c21', -4393327116107501350, true, '2026-03-04', '2026-03-04 11:59:59.501221+00', -5502891900155671645, NULL, NULL, NULL, '{}'),
	('0fa20477-d064-5896-8c6b-06ff32516d0f', -4393327116107501350, true, '2026-03-04', '2026-03-04 11:59:59.537713+00', -5502891900155671645, NULL, NULL, NULL, '{}'),
	('c0890af9-b719-5505-aa4f-ba4a19cd8605', -8030556754028100438, true, '2026-03-04', '2026-03-04 11:59:59.560093+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('c0890af9-b719-5505-aa4f-ba4a19cd8605', 1600173765340203485, false, '2026-03-04', '2026-03-04 11:59:59.560093+00', -8358107713727753908, NULL, NULL, NULL, '{}'),
	('ee512ef5-1a87-5e8c-bb43-3d3fdab64c97', -8030556754028100438, false, '2026-03-04', '2026-03-04 11:59:59.59601+00', -2753326387781192700, NULL, NULL, NULL, '{}'),
	('ee512ef5-1a87-5e8c-bb43-3d3fdab64c97', -4393327116107501350, true, '2026-03-04', '2026-03-04 11:59:59.59601+00', -2753326387781192700, NULL, NULL, NULL, '{}');
INSERT INTO rentgen.alembic_version VALUES
	('0004');
INSERT INTO rentgen.confirmation VALUES
	(1, 'payments/load/-1/day2', 'rerun_by_hand', '2026-03-04 09:00:02.195357+00'),
	(1, 'ledger/post/-1/day2', 'rows_deleted', '2026-03-04 09:00:02.234758+00'),
	(1, '/842c997d-a364-5397-95c2-9a4779da3b67', 'rerun_by_hand', '2026-03-04 09:00:02.234758+00'),
	(1, 'ledger/post/-1/day2', 'rerun_by_hand', '2026-03-04 09:00:02.240525+00'),
	(2, 'clicks/load/-1/day2', 'rerun_by_hand', '2026-03-04 09:59:59.339481+00'),
	(3, 'orders/stage/-1/day2', 'rerun_by_hand', '2026-03-04 11:59:59.471928+00'),
	(3, 'totals/delete/-1/day2', 'rerun_by_hand', '2026-03-04 11:59:59.50121+00'),
	(3, 'totals/delete/-1/day3', 'rerun_by_hand', '2026-03-04 11:59:59.537702+00'),
	(3, 'orders/publish/-1/day2', 'rerun_by_hand', '2026-03-04 11:59:59.560084+00'),
	(3, 'totals/insert/-1/day2', 'rerun_by_hand', '2026-03-04 11:59:59.596+00');
INSERT INTO rentgen.current_facet VALUES
	(-6390530975876492817, 'Owners', '2026-03-02 04:12:00+00', -1291684677278969002),
	(-6390530975876492817, 'Tags', '2026-03-02 04:12:00+00', -711496067966116591),
	(-6064373259483406032, 'Owners', '2026-03-02 04:12:00+00', -2405083977658976615),
	(-6064373259483406032, 'Tags', '2026-03-02 04:12:00+00', -711496067966116591),
	(-6058687401545640653, 'Owners', '2026-03-04 09:00:02.195369+00', -4478623597771488612),
	(-6058687401545640653, 'Tags', '2026-03-04 09:00:02.195369+00', -711496067966116591),
	(-2025726093416697682, 'Owners', '2026-03-04 09:00:02.240536+00', -8270213648221491179),
	(-2025726093416697682, 'Tags', '2026-03-04 09:00:02.240536+00', -711496067966116591),
	(2470727412527861136, 'Owners', '2026-03-04 09:59:59.339494+00', 7120674629286817313),
	(2470727412527861136, 'Tags', '2026-03-04 09:59:59.339494+00', -711496067966116591),
	(6670380598276563211, 'Owners', '2026-03-04 11:59:59.471942+00', -5582945112315672829),
	(6670380598276563211, 'Tags', '2026-03-04 11:59:59.471942+00', -711496067966116591),
	(-5502891900155671645, 'Owners', '2026-03-04 11:59:59.537713+00', 8077443731660208420),
	(-5502891900155671645, 'Tags', '2026-03-04 11:59:59.537713+00', -711496067966116591),
	(-8358107713727753908, 'Owners', '2026-03-04 11:59:59.560093+00', -5582945112315672829),
	(-8358107713727753908, 'Tags', '2026-03-04 11:59:59.560093+00', -711496067966116591),
	(-2753326387781192700, 'Owners', '2026-03-04 11:59:59.59601+00', 8077443731660208420),
	(-2753326387781192700, 'Tags', '2026-03-04 11:59:59.59601+00', -711496067966116591);
INSERT INTO rentgen.dataset VALUES
	(-8817807602323601019, 'postgres://db.example.com:5432', 'shop.public.audit_log', '2026-03-01'),
	(-8132167586439181980, 'postgres://db.example.com:5432', 'shop.public.archived_orders', '2026-03-01'),
	(-8030556754028100438, 'postgres://db.example.com:5432', 'shop.public.orders', '2026-03-01'),
	(-7075984536527126929, 'postgres://db.example.com:5432', 'shop.public.payments', '2026-03-01'),
	(-7068328244655564603, 'postgres://db.example.com:5432', 'shop.public.forecast', '2026-03-01'),
	(-6305508220310379912, 'postgres://db.example.com:5432', 'shop.public.ledger', '2026-03-01'),
	(-4393327116107501350, 'postgres://db.example.com:5432', 'shop.public.totals', '2026-03-01'),
	(-1774866341452202277, 'postgres://db.example.com:5432', 'shop.public.raw_orders', '2026-03-01'),
	(1600173765340203485, 'postgres://db.example.com:5432', 'shop.public.staged_orders', '2026-03-01'),
	(2347019624886871139, 'postgres://db.example.com:5432', 'shop.public.raw_payments', '2026-03-01'),
	(5972650878951933720, 'postgres://db.example.com:5432', 'shop.public.clicks', '2026-03-01'),
	(8234903517286050523, 'postgres://db.example.com:5432', 'shop.public.raw_clicks', '2026-03-01');
INSERT INTO rentgen.dead_letter OVERRIDING SYSTEM VALUE VALUES
	(1, '\x8a35d009271765c4312d442e033ffad0', 'test', '1', 'its eventTime ''yesterday'' is not a time', '\x28b52ffd20494902007b226576656e7454696d65223a2022796573746572646179222c20226a6f62223a207b226e616d657370616365223a202265746c222c20226e616d65223a202262726f6b656e227d7d', '2026-02-27 00:00:00.556897+00');
INSERT INTO rentgen.edge VALUES
	(-8817807602323601019, true, -6064373259483406032, false, '2026-03-02 04:06:00+00', '2026-03-02 04:12:00+00', '6fefb3cb-f647-5549-beff-aed6768caf2b', '{}'),
	(-8132167586439181980, true, -6390530975876492817, false, '2026-03-02 04:06:00+00', '2026-03-02 04:12:00+00', '702c42da-b512-5074-9555-fbcf888b835e', '{}'),
	(-7075984536527126929, false, -2194909217547440857, false, '2026-03-02 06:00:00+00', '2026-03-02 07:00:00+00', '842c997d-a364-5397-95c2-9a4779da3b67', '{}'),
	(-7068328244655564603, true, -2194909217547440857, false, '2026-03-02 06:00:00+00', '2026-03-02 07:00:00+00', '842c997d-a364-5397-95c2-9a4779da3b67', '{}'),
	(-1774866341452202277, false, -6390530975876492817, false, '2026-03-02 04:06:00+00', '2026-03-02 04:12:00+00', '702c42da-b512-5074-9555-fbcf888b835e', '{}'),
	(-1774866341452202277, false, -6064373259483406032, false, '2026-03-02 04:06:00+00', '2026-03-02 04:12:00+00', '6fefb3cb-f647-5549-beff-aed6768caf2b', '{}'),
	(-7075984536527126929, true, -6058687401545640653, false, '2026-03-01 01:06:00+00', '2026-03-04 09:00:02.195369+00', '4dca5dca-505e-59e0-bdf4-aed5929dbff5', '{}'),
	(2347019624886871139, false, -6058687401545640653, false, '2026-03-01 01:06:00+00', '2026-03-04 09:00:02.195369+00', '4dca5dca-505e-59e0-bdf4-aed5929dbff5', '{}'),
	(-7075984536527126929, false, -2025726093416697682, false, '2026-03-01 02:06:00+00', '2026-03-04 09:00:02.240536+00', '70f9cec6-46ae-5da4-bd55-84810d5102db', '{}'),
	(-6305508220310379912, true, -2025726093416697682, false, '2026-03-01 02:06:00+00', '2026-03-04 09:00:02.240536+00', '70f9cec6-46ae-5da4-bd55-84810d5102db', '{}'),
	(5972650878951933720, true, 2470727412527861136, false, '2026-03-01 01:06:00+00', '2026-03-04 09:59:59.339494+00', '73bd8d84-4308-50f4-9a69-613e4d740219', '{}'),
	(8234903517286050523, false, 2470727412527861136, false, '2026-03-01 01:06:00+00', '2026-03-04 09:59:59.339494+00', '73bd8d84-4308-50f4-9a69-613e4d740219', '{}'),
	(-1774866341452202277, false, 6670380598276563211, false, '2026-03-01 01:06:00+00', '2026-03-04 11:59:59.471942+00', '5b5af6b4-b9b1-5aa8-bacc-ca8c5ccde8ad', '{}'),
	(1600173765340203485, true, 6670380598276563211, false, '2026-03-01 01:06:00+00', '2026-03-04 11:59:59.471942+00', '5b5af6b4-b9b1-5aa8-bacc-ca8c5ccde8ad', '{}'),
	(-4393327116107501350, true, -5502891900155671645, false, '2026-03-01 03:06:00+00', '2026-03-04 11:59:59.537713+00', '0fa20477-d064-5896-8c6b-06ff32516d0f', '{}'),
	(-8030556754028100438, true, -8358107713727753908, false, '2026-03-01 01:24:00+00', '2026-03-04 11:59:59.560093+00', 'c0890af9-b719-5505-aa4f-ba4a19cd8605', '{}'),
	(1600173765340203485, false, -8358107713727753908, false, '2026-03-01 01:24:00+00', '2026-03-04 11:59:59.560093+00', 'c0890af9-b719-5505-aa4f-ba4a19cd8605', '{}'),
	(-8030556754028100438, false, -2753326387781192700, false, '2026-03-01 03:24:00+00', '2026-03-04 11:59:59.59601+00', 'ee512ef5-1a87-5e8c-bb43-3d3fdab64c97', '{}'),
	(-4393327116107501350, true, -2753326387781192700, false, '2026-03-01 03:24:00+00', '2026-03-04 11:59:59.59601+00', 'ee512ef5-1a87-5e8c-bb43-3d3fdab64c97', '{}');
INSERT INTO rentgen.facet VALUES
	(-9098383183085458240, 'TaskGraph', '{"tasks":{"post":["PythonOperator",[],true,false]}}', '2026-03-01'),
	(-8476361211665231162, 'TaskStates', '{"dag_run":"success","tasks":{"copy":"success"}}', '2026-03-01'),
	(-8422796882485556497, 'Sql', '{"query":"DELETE FROM totals WHERE ds = ''2026-03-03''"}', '2026-03-01'),
	(-8394148263161970622, 'Sql', '{"query":"DELETE FROM payments WHERE ds = ''2026-03-02''; INSERT INTO payments (ds, total) SELECT ds, total FROM raw_payments WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(-8270213648221491179, 'Owners', '{"names":["team-ledger"]}', '2026-03-01'),
	(-7426632833486705689, 'Sql', '{"query":"INSERT INTO audit_log (ds, total) SELECT ds, total FROM raw_orders WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(-7351396266411978633, 'Sql', '{"query":"DELETE FROM clicks WHERE ds = ''2026-03-02''; INSERT INTO clicks (ds, total) SELECT ds, total FROM raw_clicks WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(-7313440485608603174, 'Sql', '{"query":"TRUNCATE staged_orders; INSERT INTO staged_orders (ds, total) SELECT ds, total FROM raw_orders WHERE ds = ''2026-03-03''"}', '2026-03-01'),
	(-6998662653688748218, 'Task', '{"dag_id":"archive","task_id":"copy"}', '2026-03-01'),
	(-6868056683024902628, 'Task', '{"dag_id":"audit","task_id":"log"}', '2026-03-01'),
	(-6665618990150758044, 'Task', '{"dag_id":"clicks","task_id":"load"}', '2026-03-01'),
	(-6586333604371791923, 'TaskStates', '{"dag_run":"success","tasks":{"load":"success"}}', '2026-03-01'),
	(-5582945112315672829, 'Owners', '{"names":["team-orders"]}', '2026-03-01'),
	(-4678346831409756744, 'Sql', '{"query":"INSERT INTO totals (ds, total) SELECT ds, total FROM orders WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(-4514520221078924845, 'TaskStates', '{"dag_run":"success","tasks":{"log":"success"}}', '2026-03-01'),
	(-4478623597771488612, 'Owners', '{"names":["team-payments"]}', '2026-03-01'),
	(-4351495133074921743, 'Sql', '{"query":"INSERT INTO ledger (ds, total) SELECT ds, total FROM payments WHERE ds = ''2026-03-01''"}', '2026-03-01'),
	(-4270724513742095406, 'TaskGraph', '{"tasks":{"log":["PythonOperator",[],true,false]}}', '2026-03-01'),
	(-3707095262287936403, 'Sql', '{"query":"INSERT INTO ledger (ds, total) SELECT ds, total FROM payments WHERE ds = ''2026-03-04''"}', '2026-03-01'),
	(-2405083977658976615, 'Owners', '{"names":["team-audit"]}', '2026-03-01'),
	(-2400888193728335903, 'TaskStates', '{"dag_run":"success","tasks":{"post":"success"}}', '2026-03-01'),
	(-1714637039715099911, 'Sql', '{"query":"DELETE FROM orders WHERE ds = ''2026-03-03''; INSERT INTO orders (ds, total) SELECT ds, total FROM staged_orders WHERE ds = ''2026-03-03''"}', '2026-03-01'),
	(-1291684677278969002, 'Owners', '{"names":["team-archive"]}', '2026-03-01'),
	(-1062998141563240376, 'TaskStates', '{"dag_run":"success","tasks":{"delete":"success","insert":"success"}}', '2026-03-01'),
	(-978961043573355833, 'Sql', '{"query":"DELETE FROM totals WHERE ds = ''2026-03-01''"}', '2026-03-01'),
	(-711624557997416025, 'Sql', '{"query":"DELETE FROM payments WHERE ds = ''2026-03-03''; INSERT INTO payments (ds, total) SELECT ds, total FROM raw_payments WHERE ds = ''2026-03-03''"}', '2026-03-01'),
	(-711496067966116591, 'Tags', '{"tags":[]}', '2026-03-01'),
	(-130464293114807159, 'Sql', '{"query":"DELETE FROM archived_orders WHERE ds = ''2026-03-02''; INSERT INTO archived_orders (ds, total) SELECT ds, total FROM raw_orders WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(38916680106484303, 'TaskStates', '{"dag_run":"success","tasks":{"stage":"success","publish":"success"}}', '2026-03-01'),
	(259499849568101305, 'Sql', '{"query":"DELETE FROM orders WHERE ds = ''2026-03-04''; INSERT INTO orders (ds, total) SELECT ds, total FROM staged_orders WHERE ds = ''2026-03-04''"}', '2026-03-01'),
	(409768331198345902, 'Sql', '{"query":"DELETE FROM clicks WHERE ds = ''2026-03-03''; INSERT INTO clicks (ds, total) SELECT ds, total FROM raw_clicks WHERE ds = ''2026-03-03''"}', '2026-03-01'),
	(1295092612015659389, 'Task', '{"dag_id":"orders","task_id":"stage"}', '2026-03-01'),
	(2427079995592873230, 'Sql', '{"query":"INSERT INTO totals (ds, total) SELECT ds, total FROM orders WHERE ds = ''2026-03-04''"}', '2026-03-01'),
	(2875481754198026675, 'Sql', '{"query":"INSERT INTO ledger (ds, total) SELECT ds, total FROM payments WHERE ds = ''2026-03-03''"}', '2026-03-01'),
	(2969037494561729139, 'Sql', '{"query":"DELETE FROM orders WHERE ds = ''2026-03-02''; INSERT INTO orders (ds, total) SELECT ds, total FROM staged_orders WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(2981931090608812549, 'Sql', '{"query":"DELETE FROM totals WHERE ds = ''2026-03-04''"}', '2026-03-01'),
	(3208834884435989626, 'Sql', '{"query":"INSERT INTO totals (ds, total) SELECT ds, total FROM orders WHERE ds = ''2026-03-01''"}', '2026-03-01'),
	(3734118169548704963, 'Sql', '{"query":"TRUNCATE staged_orders; INSERT INTO staged_orders (ds, total) SELECT ds, total FROM raw_orders WHERE ds = ''2026-03-01''"}', '2026-03-01'),
	(4063435749157848331, 'Task', '{"dag_id":"payments","task_id":"load"}', '2026-03-01'),
	(4540830797171538105, 'TaskGraph', '{"tasks":{"copy":["PythonOperator",[],true,false]}}', '2026-03-01'),
	(4541637566627627044, 'Sql', '{"query":"DELETE FROM totals WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(4836796614566575377, 'Task', '{"dag_id":"totals","task_id":"delete"}', '2026-03-01'),
	(4934380434347821462, 'Sql', '{"query":"DELETE FROM payments WHERE ds = ''2026-03-04''; INSERT INTO payments (ds, total) SELECT ds, total FROM raw_payments WHERE ds = ''2026-03-04''"}', '2026-03-01'),
	(5158662888889887506, 'TaskGraph', '{"tasks":{"load":["PythonOperator",[],true,false]}}', '2026-03-01'),
	(5175271980769890864, 'TaskGraph', '{"tasks":{"stage":["PythonOperator",["publish"],true,false],"publish":["PythonOperator",[],true,false]}}', '2026-03-01'),
	(6495033871064928197, 'TaskGraph', '{"tasks":{"delete":["PythonOperator",["insert"],true,false],"insert":["PythonOperator",[],true,false]}}', '2026-03-01'),
	(6606665152307133107, 'Sql', '{"query":"TRUNCATE staged_orders; INSERT INTO staged_orders (ds, total) SELECT ds, total FROM raw_orders WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(6925983131547456188, 'Sql', '{"query":"DELETE FROM clicks WHERE ds = ''2026-03-01''; INSERT INTO clicks (ds, total) SELECT ds, total FROM raw_clicks WHERE ds = ''2026-03-01''"}', '2026-03-01'),
	(6938163244187141714, 'Task', '{"dag_id":"totals","task_id":"insert","upstream":["delete"]}', '2026-03-01'),
	(6956060379844755896, 'Task', '{"dag_id":"orders","task_id":"publish","upstream":["stage"]}', '2026-03-01'),
	(7085507669696452690, 'Task', '{"dag_id":"ledger","task_id":"post"}', '2026-03-01'),
	(7120674629286817313, 'Owners', '{"names":["team-clicks"]}', '2026-03-01'),
	(7350051102796655324, 'Sql', '{"query":"INSERT INTO ledger (ds, total) SELECT ds, total FROM payments WHERE ds = ''2026-03-02''"}', '2026-03-01'),
	(7702340446423808586, 'Sql', '{"query":"DELETE FROM clicks WHERE ds = ''2026-03-04''; INSERT INTO clicks (ds, total) SELECT ds, total FROM raw_clicks WHERE ds = ''2026-03-04''"}', '2026-03-01'),
	(8077443731660208420, 'Owners', '{"names":["team-totals"]}', '2026-03-01'),
	(8181398026782729258, 'Sql', '{"query":"INSERT INTO totals (ds, total) SELECT ds, total FROM orders WHERE ds = ''2026-03-03''"}', '2026-03-01'),
	(8830968675326511735, 'Sql', '{"query":"TRUNCATE staged_orders; INSERT INTO staged_orders (ds, total) SELECT ds, total FROM raw_orders WHERE ds = ''2026-03-04''"}', '2026-03-01'),
	(8861404100025101989, 'Sql', '{"query":"DELETE FROM orders WHERE ds = ''2026-03-01''; INSERT INTO orders (ds, total) SELECT ds, total FROM staged_orders WHERE ds = ''2026-03-01''"}', '2026-03-01'),
	(9012970638138869475, 'Subset', '{"condition":{"type":"partition","partitions":[{"dimensions":{"ds":"2026-03-02"}}]}}', '2026-03-01'),
	(9207318742540734106, 'Sql', '{"query":"DELETE FROM payments WHERE ds = ''2026-03-01''; INSERT INTO payments (ds, total) SELECT ds, total FROM raw_payments WHERE ds = ''2026-03-01''"}', '2026-03-01');
INSERT INTO rentgen.gap VALUES
	('spool:worker-1', 'The spool was full, so 3 events were dropped.', '2026-02-26 22:00:00+00', '2026-02-26 23:00:00+00', '2026-02-27 00:00:00.567141+00');
INSERT INTO rentgen.incident OVERRIDING SYSTEM VALUE VALUES
	(1, 'Bad data in shop.public.raw_payments', 'resolved', '{postgres://db.example.com:5432/shop.public.raw_payments}', '{}', NULL, '2026-03-02 00:00:00+00', '2026-03-03 00:00:00+00', false, 'Amounts were in cents.', 'ada', '2026-03-04 09:00:01.790432+00', '2026-03-04 09:00:02.301369+00'),
	(2, 'Bad data in shop.public.raw_clicks', 'open', '{postgres://db.example.com:5432/shop.public.raw_clicks}', '{}', NULL, '2026-03-02 00:00:00+00', '2026-03-04 00:00:00+00', false, 'Amounts were in cents.', 'ada', '2026-03-04 09:59:59.305824+00', '2026-03-04 10:59:59.400161+00'),
	(3, 'Bad data in shop.public.raw_orders', 'open', '{postgres://db.example.com:5432/shop.public.raw_orders}', '{}', NULL, '2026-03-02 00:00:00+00', '2026-03-04 00:00:00+00', false, 'Amounts were in cents.', 'ada', '2026-03-04 11:59:59.411075+00', '2026-03-04 11:59:59.411075+00');
INSERT INTO rentgen.incident_history OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '2026-03-04 09:00:01.791137+00', 'ada', 'declared', 'Declared: datasets postgres://db.example.com:5432/shop.public.raw_payments; since 2026-03-02 00:00:00 UTC; until 2026-03-03 00:00:00 UTC.', '{}', '{}', NULL),
	(2, 1, '2026-03-04 09:00:02.173674+00', 'ada', 'approved', 'Approved recovery 1: 3 steps, 8 at a time, on each run''s own DAG version.', '{}', '{}', NULL),
	(5, 1, '2026-03-04 09:00:02.235406+00', 'ada', 'confirmed', 'Confirmed 2 steps.', '{ledger/post/-1/day2,/842c997d-a364-5397-95c2-9a4779da3b67}', '{"ledger.post @ day2","forecast (run 842c997d-a364-5397-95c2-9a4779da3b67)"}', NULL),
	(7, 2, '2026-03-04 09:59:59.306201+00', 'ada', 'declared', 'Declared: datasets postgres://db.example.com:5432/shop.public.raw_clicks; since 2026-03-02 00:00:00 UTC; until 2026-03-03 00:00:00 UTC.', '{}', '{}', NULL),
	(8, 2, '2026-03-04 09:59:59.32427+00', 'ada', 'approved', 'Approved recovery 2: 1 step, 8 at a time, on each run''s own DAG version.', '{}', '{}', NULL),
	(11, 2, '2026-03-04 10:59:59.400346+00', 'ada', 'changed', 'Changed: until 2026-03-04 00:00:00 UTC; status open.', '{}', '{}', NULL),
	(12, 2, '2026-03-04 10:59:59.400534+00', 'ada', 'comment', 'The third day was bad too.', '{}', '{}', NULL),
	(13, 3, '2026-03-04 11:59:59.411454+00', 'ada', 'declared', 'Declared: datasets postgres://db.example.com:5432/shop.public.raw_orders; since 2026-03-02 00:00:00 UTC; until 2026-03-04 00:00:00 UTC.', '{}', '{}', NULL),
	(14, 3, '2026-03-04 11:59:59.445329+00', 'ada', 'approved', 'Approved recovery 3: 10 steps, 1 at a time, on each run''s own DAG version.', '{}', '{}', NULL),
	(15, 3, '2026-03-04 11:59:59.445519+00', 'ada', 'excluded', 'Excluded 1 step.', '{archive/copy/-1/day2}', '{"archive.copy @ day2"}', NULL),
	(3, 1, '2026-03-04 09:00:02.190449+00', 'rentgen_recover', 'started', 'The plan still holds. Recovery 1 has started.', '{}', '{}', NULL),
	(4, 1, '2026-03-04 09:00:02.231601+00', 'rentgen_recover', 'needs_person', 'The recovery is waiting for a person to confirm 2 steps.', '{ledger/post/-1/day2,/842c997d-a364-5397-95c2-9a4779da3b67}', '{"ledger.post @ day2","forecast (run 842c997d-a364-5397-95c2-9a4779da3b67)"}', NULL),
	(6, 1, '2026-03-04 09:00:02.301172+00', 'rentgen_recover', 'clean', 'A new plan, made with the reruns'' own events, has nothing left to rerun and nothing stained.', '{}', '{}', NULL),
	(9, 2, '2026-03-04 09:59:59.335101+00', 'rentgen_recover', 'started', 'The plan still holds. Recovery 2 has started.', '{}', '{}', NULL),
	(10, 2, '2026-03-04 09:59:59.395693+00', 'rentgen_recover', 'clean', 'A new plan, made with the reruns'' own events, has nothing left to rerun and nothing stained.', '{}', '{}', NULL),
	(16, 3, '2026-03-04 11:59:59.462017+00', 'rentgen_recover', 'started', 'The plan still holds. Recovery 3 has started.', '{}', '{}', NULL),
	(17, 3, '2026-03-04 11:59:59.471277+00', 'rentgen_recover', 'needs_person', 'The recovery is waiting for a person to confirm 1 step.', '{audit/log/-1/day2}', '{"audit.log @ day2"}', NULL);
INSERT INTO rentgen.incident_plan VALUES
	(2, '2026-03-04 10:59:59.400161+00', '2026-03-04 10:59:59.408834+00', '\x28b52ffd60c00775180066297623306df4a0d027d9c95ed802f7adc2ed781dcd9c20f10ca23b16d67eac15986b6060180669006d0070008ffbad85d5fd6b2092f01f4eaba1f5e069bdc3961256b2acb6109eca7ee8e73575ddd0ce220ed5f4976d12492865f5f5f0911d51d9be284b74395c4b052b79fd7cbaf625bba1f52cad350fb66d47fcdfd3b28d383ef43b9270db3e091d0b69b47d3aa97f9e84115a48332ab62d8427870c72ba65fd9119da42af1e59bd7d598c55c2f8cbe454e3748b08a9accb56a1294a02a3241a25c16014c649f8cb9c7d8783d13d157be260842a9550537a05d32c00da345dd2919a18a213e82914eddb23fa93da7ea6fc16d2564e48bfabc33267e1bd29ed980852b59a45b0feadf696aab51e1b50d90f3a099fc7cf4ba22d443f091f8a1dcf74d93ef844fc964536615bcdc8e09097a9ef8925341b966df368c742944461346dffc9e9fa795ab60a8b2620405928cbd38fa7651127b20a4bc042a0691280264079d93ec9d2f380d8320f7e8a25a1781c11a7d1f6bda7fa8e6beaebebf7a62ac360188671c854fb6ee3013daf7f99f3b83d72fdba0ca0edc3c98ebc3ed027742a3171d36dc86a3a47b0b46ca9844cbddd32a74119b81fb85ab63094b628098d2f6dbda1a9cae7e1f4dbb9fa94235ee72f6bfbb85a14ae8e307da841a562c4201219216d922c634002420c9aba3b1280452dcb388608426846a29930f9779374f7d2c33991615ad608a3507d5032048f289b93e201ef06dcaa3f6d03475d2064875d37680c9c50d69da0b8e6974c907256e05b42a892f97b94f25cf9c5ea1493a7c810335108a966669e8076c491639821ebf5a12ab651c62a03d6956dcf2a1f46619609d537cc3250197f1e3b6f0f2b0dcc12b47f16be6f0b0d80dcacb562363fca1e5c4a9d907ce6841c2447013bc433b64c188fa119273e079e91fe9c1dfe3a0e60e0b42290ca4fcc9a202a66051316ee2e8d8035d52e9918d85130fb4352a1a0e4c8010ee5107dec6647a99ef2fd75f8b41f54a41e27b8818642cd6be4f7368e5f6ec8b1d70352f143c4b336bdaf80d5845514204909f2c77c75fa15eeb8e5ccc60276d3c307753aa7aa'),
	(1, '2026-03-04 09:00:01.790432+00', '2026-03-04 09:00:02.298933+00', '\x28b52ffd604d0b1d1c00a66b7e24308bba014318de36e3d7dad07a8b5173966e7b8b3dc70f26446ad9f1fe1e9006160606206f0075007a00084fbd568fc96b7f8bb0eebf009584fff05a9f16d2d73e856e19ac7258b7055fa52fb8f4bc529ee0b4451898d7e7c64a25a19419dd8792f4aa4aa75bdbaaeba0dc1258e5f9a39372bad27dda6f6b7712b063affadf2f6e5c7594ea7b25213b7e123ab8e1c0f1d789bdf4248c1337048d9f6c4b824c8d1b48bfe5902caf675cd871435f1436e4a4b8f9c76e3886f421c98c3ae5166326617c6ef2cae2a49c08abccb8f1c2318c41c3240e93400dd350123e37c605694c7a34552818a70c53b069fdd23888c75d93523c625733b832bd6571efb4aa3f31f6efda8f1b1ccb09eb7ba6c08d11143637f6d34c80b883c2c61850fda69cce06e4341bb0fff8208220c61d2093e457cbe71236e3f89f9c947f5fdc78e13891226a247f7d718b3022bc789a8741345e3dfa93fe3117ead5f3a8781208a7494093d32f4a24101d250df5444922729e0401399dbc4414510d42b1b0635e241ee7890e4a13310688da1c11c681e3a77e652f199463fffca9631924c596d42b83738b2898a5c2955ef7b5b532a38d46afeca55e1bad38b4714c7dba322941687da7a8ec6b8466f3f5632b5c8fd07aec3a75ebb1fbdae9d6812afd414a42e9f5f72171cce04f4209737c576efca054f5e316e1d7332a8d1f3336028099a8b11d4288cc88908834492a1d400242c84cd9dd1200042588a190410a19c11118820c22134828c148a5a11ac6f51164ca52cd1e55238a4444ce48bfb19d11a87fe912060068b09fb55d3289fcf34f1702b19f0b7e44809c4f686c07c08e3bb536cdd37f6d8ded0eec327455a443ec8c8a80907f030c1cbd24bee5676efccd0f2e7aea9fd31f5c41b46b51f77309a60252e2b44883138da967f2f6887e1c249dd014effe20757cfdf78eaa3b1541aa9dc646070f88fa7aaa709ebc2b22b74f5e797856db685d22d237583eb4b26c05b113e86183d14606d3b4d537979cdb69524d4019da44d64de4b073a1e70d9dd131a89304190115348f0a0c4312eb89659904ed556813b003a7c285f85bcea902708c2f9c0fae4c2776266d0d915824d12909c045843e36959889a05db5743610a5147f80dd0d6f349670ec531212019e03ee7157c135d3c034179be84891134116473077966fe49ccd0d758e0122922e2a22b834658bf550aeac2660a600ae9440230c6141ea277c1c19cd380346f00f55fdd3dc5905'),
	(3, '2026-03-04 11:59:59.411075+00', '2026-03-04 11:59:59.460769+00', '\x28b52ffd60f226a52f0086b9a125208db801ac71fd57724d32e7aca96c231fa4762481363276d31541b5e2fdaf34810480e50293009a009400d1331accf168927c968693c412bd4c1c83d1be1d9a2fa7ede7c96e29da46f9e63705b14bd2f0de73365c386ea70ddafd3a00c5f7ff24ed895658d2f7d7d1822e8d3655f8193ba21dd7f36987f65521997afeae5da0f862a45cff39b1a119db757234f5e1e9c84017d7cee5d3aeb17ba2cf91aa4cd8b60df17f4bbb1662e8cc6f28be6debe27b588a48db9f727ac7c507274b11de51a5ea1861c676ef89cf71fcdc2cda4ab48bcf99f8e179ee5af71c88ddae8a5dd6561252fcf1f2f42d719c48875ddba8b063340b46433c9fb16d2bfdb014ccc230014ddb77513efd2c09400018886311783481476b9ac94e3b967655b0e48f12e5b3ab1f32a5edf3ca8994b7ef82908a0ffeae2851503e0ef866a4762d4363988506b360cc02d2601a4f7cbf4bb2ef4ec5be3c0f4ea8699964133b2009174842c67c8e628ea532c987d1112f7a9c1b4edebf9c1a8c31bd3f3e7549d1776ef8e84468e7a97d5a66c3768c873ce56cca67db8632aa9cef87e1d4ee7649200c32f5d4ae47dbca131b72ca792e9f4f0b897b6ea4c54a3a4f70b46b677c3cbd9f5d92c8a4704770b5ab8130ad61161adeb4f59e4854742a3ebf9f87fac9154ec9dfd5d671a5f369c31755aa04fa4e3b159248dbf796a88ff2e9e95d53fe248b2d5bb69146d31ad7f1053c1a87a392104a8acea724f9ba7a4a9fdcde11d2db4149910591f2aaa3c321b01e0fa6618c31c602021c028c31d6b000c6185b20abc10058a389b4ad4c1cd750d380381a4f634f751c5128ac91f597e8190fc61863de93f3ae3bbe3f8a4a1d4d3dd08ee086ea521b4e28e9d4414a56aaacd1b320091d39f52be9face714f018169a8d1359a111111912449b28c01e10484208498b30c3d1260d224c77124838010318a10620c1114012148480821c110ceac1e063e006753f1039eae26d083c4653b7ed0f716c00b7a6c1384e3c97f3d7aece58720d72c2aa8f689f65ceafbcd6957c1fe4102ff8e0077d7f851ff8ad45c352fe21f0d5b315369057a20e86a85c6afe57ad05b26d1a35155416ed7f4b3afe231d62a254b202a47eca7016345b71645fcb247df6d009e861e26201008e5ef83028f80d077d29f3a34a873024637d7df7c0a73f09117b0605a78e7ca2da21002cb8f4306e74cef45d0c20a67b8a187e748a7d93d4e734141d92f6df23afcea78047e9782f3393cc10294cd402b8a48560192fe80a31a43f4e39e636bb2d12ef41d0d99d251bd95b1600706240a3ec93bce353795b833fac8b083c1121f11484066ad8ae09100306a80c0740814d442077b068eb714a80da5d16f1c16b9241b30f12572219de024ac46b2544034d3a4273964e14603a6fe24877de8be45fcbae5073095d1898063371a6d3e9ae4dfd14595a38d7925550cfb3e10ac7d6f02545123839c6042ea0efa71468ed3ea988fae94e86bdf89dd8a5400f98bfcf67facaccddf066b0f5621022baf96bc36c6d56f77a77910bceb7f87947b36a4a646e8077ad63ec8d01c091966d0b72a8e7b5533901ee7ddc71ba13e5e06a1444140ff8c053fe36e084374d1e89706509cc4f9e1acd21d127b4be30dae5f5da7b87509012ba0f908532462f8ce2d5f39a893fb617695bd61c51ebad82e96b47d8e14cfd1491e46f188ebae8c18d79753a75ce7e6bd4297675d42cccabd8cc72c9bc3570da395b87c7196d6957de8528ef9814cf7701141abe792959dc970489aac2724bde5c5fb0d576277985bc32fab1d592c9adada5859b42124da3a7b6ba8375f7ffda29a465ac091ea1be9f438c0e41b3f93ed9f9c3f2fb3c92c6a0fc2e274464122966315e8cd29031ad038cd087dd58c0d8adf3c113a570cb66c46090deee9f22b6e97e14124a5b5ac8823e661f3391c51badc0c1454f511a25f30c0c80033b8b4b45cc00e5c3ec482638fe5a4f3b49cedc848aef030fb487eb58be30063e03fb7718279765eebbdc52379e6dade6ce5967f61bb1d384a9c314de05327c3270587cb132a49f687c6a9bf744f8ea8f418312c2d628b7ca12b928701906a821205208f26787f4ccab07e57c4259ef349829ba487b1d469565105');
INSERT INTO rentgen.job VALUES
	(-8358107713727753908, 'airflow', 'orders.publish', 'task', 'AIRFLOW', 'orders', 'publish', NULL, '2026-03-01'),
	(-6407018600357787241, 'airflow', 'totals', 'dag', 'AIRFLOW', 'totals', NULL, NULL, '2026-03-01'),
	(-6390530975876492817, 'airflow', 'archive.copy', 'task', 'AIRFLOW', 'archive', 'copy', NULL, '2026-03-01'),
	(-6064373259483406032, 'airflow', 'audit.log', 'task', 'AIRFLOW', 'audit', 'log', NULL, '2026-03-01'),
	(-6058687401545640653, 'airflow', 'payments.load', 'task', 'AIRFLOW', 'payments', 'load', NULL, '2026-03-01'),
	(-5502891900155671645, 'airflow', 'totals.delete', 'task', 'AIRFLOW', 'totals', 'delete', NULL, '2026-03-01'),
	(-2753326387781192700, 'airflow', 'totals.insert', 'task', 'AIRFLOW', 'totals', 'insert', NULL, '2026-03-01'),
	(-2194909217547440857, 'airflow', 'forecast', NULL, NULL, NULL, NULL, NULL, '2026-03-01'),
	(-2025726093416697682, 'airflow', 'ledger.post', 'task', 'AIRFLOW', 'ledger', 'post', NULL, '2026-03-01'),
	(1415460239943641703, 'airflow', 'audit', 'dag', 'AIRFLOW', 'audit', NULL, NULL, '2026-03-01'),
	(1436201983501263241, 'airflow', 'orders', 'dag', 'AIRFLOW', 'orders', NULL, NULL, '2026-03-01'),
	(2470727412527861136, 'airflow', 'clicks.load', 'task', 'AIRFLOW', 'clicks', 'load', NULL, '2026-03-01'),
	(5885727101873905537, 'airflow', 'payments', 'dag', 'AIRFLOW', 'payments', NULL, NULL, '2026-03-01'),
	(6058452589562497490, 'airflow', 'archive', 'dag', 'AIRFLOW', 'archive', NULL, NULL, '2026-03-01'),
	(6670380598276563211, 'airflow', 'orders.stage', 'task', 'AIRFLOW', 'orders', 'stage', NULL, '2026-03-01'),
	(6720122886433927673, 'airflow', 'ledger', 'dag', 'AIRFLOW', 'ledger', NULL, NULL, '2026-03-01'),
	(8846308917212980594, 'airflow', 'clicks', 'dag', 'AIRFLOW', 'clicks', NULL, NULL, '2026-03-01');
INSERT INTO rentgen.raw_chunk_2026_03 VALUES
	('\x8ff7867fddffd773b62c840a4196c72b', '2026-03-01', '2026-03-01 01:00:00+00', '2026-03-04 03:54:00+00', 106, '\x28b52ffda0e84a01009d7200bab2c01c2cf08c466da299f0b72fd80b20e420a125f460afdb1d82d39dd0ebcc8e9b4b92922308d92e6b5b68061e17171a2c02a401950188a1611e107e881d56e7bc1951728da99a715b1bdf3294969d7414990df38044fec17d63b5fc75d59acac64dd5e896319e7d0a5dafff9738134d260c8dd160120803e45181495d56403c1ac33720105ec133304700010ae6230f0df3802c2081c16271b0e01165d1a0e1418304458086378f4649302e00088b061c288b080d121a70a014b060816280c238a52142830210280a03102220a0342c1a1e341cb0288ae542e42513342660162531a1304108ff665114cb0445b144288a05c2a8c044de61e1b128890985090fde302045b1449e41481c0e17224d7378c3381c5098b04024ce1f0dd554af6245bc0d972547568d31d77998dc7a8e5b4b47492c0cf3ad499825a291d0b06878e00003101a2c43302200983492472381381813088e4785e682038ba258228fc6230f792c4ae2259146512c4ce3780adea1f170601a06c42f4a82c20445b1308ee12001e38d03847fa4611c161ece1f8d2542512c8c048c374b84a2484c9604181cb02c104078804004070c9607a3f1c8c3370ec612c11e11b86351128ba258be39847908772c118a62618f08162531994c264dc41bc6a1e11444be71301cbc71771a770e0d6f8c87476351120bbae0ce2d4a62b2308de3212e386451148b63383cb88bf0e0075878345e84e14b84a25898e69bbf45492caed7b9c79b4f15aa940b5f3be339c9313735bdd7a22816e7c021892c118a627148228b92581611182c24402e2889e51cc539039ca3384781ce021dd483294f2e8a627908c6a2713c05bf44048a3c333377b53a33e5ce7ae81e6be43f8ccdd9c3f42c65239599990f1d85d81fbfb3b8c71b791d634bab88fc686367333333116a889d6ce83523e2d4988f185f4a095df5495d999989925add90bab6c357ccf1b1c5d8bd0ed595dfd1959999ab9a5a4ea9f44e61773274e518ddcf23b35eac536666a2ff4ef75ed925dced85a9cf881e73986eedfbe599c9cf7972ac961d85aeebf81a331e56085d6387d852e82c32339b6b4f19a7fda3c832173a23c6a59ab09f9dc3124a6558d0dc7b977a5368216aceb1b16664fec654679143bba90cea9fd2e5ff584bd89e5af8bf8c8db1c697da2e9552b5893ce3607ce35dc39b47c3925b882d96aa89aa92e16a6344ae29b6f450ee513dcab0e01fbc6116a065e472add3d7503d1d536ac6667f4ccd553a3a9bc882471cdc3f78c3280d0b060d1a7820c282a19d5b076da26684aac9d0f930764a0b1d3a875d7b3a4a62a9c0301a4c02591ebc6198c8bbc8e3b063cdcf95dd22438ee1b6656ced2574676ba1b3ce410e163c9294727b9acbc71afb3c86283146e63af1f17aefe31092a0311a4da5d4b750438a1e5f73e37732b67387bafdaa6f339aec68ee79edad84bf876142cbf8fe11a6f7eab2a4aaaaa97f5537f6101f74760cdb418cce294255cbb1f65255d57ead946d363f8b2931c3758bb13d5298fd92720da9aaaa9e7d8b71fb63653ca91afb99f1ad54e4f7afb897aaaa7e63e835bf56f80c392a7dc6e40ae1392c3d65abaaaa0eb52a66b7af8c6ad931793222d78c47a56cad5455b5a5e273d495adc54cbad0df61cccdc5d3dedda9a4aae8a49338d763df70db6b446d193d9fe23647aaa85555b3297e7784f0a563c8fe312e6f46c4ccbdbfca7001f268cfdaacbb5f630f9979e1aac3988819bacb6d79d45e803cda53c0a8d0229e50ea5cfa8ca987be9ee1b7657c273544ccd7ddb273f62c321f1e0d8786e124ced0309cc41f583e6f9d5472eff8de335ccb8c6ad343d694bd7f299d3d8b6c184ee2ce79e2cfd33e1176ea46a58871ad757c94d2bb479b99998f9357ca3d7910f236c3b588b1ad5bc8adebbd3233d39b3f5e5d6ea1832751e3a7c698d91a726a5bfa2c33338fcac32739654be13b89a16ace98fe3d54a5679deecccc4ca6d92c992b7516b591632e65f4a78bccaa346a32a130992cc9b82582713c04c3259a88439666896038c7a34123813818cf3009d330de3ef2782a3175b7945a5f988d17aaa58c9bd4d1a9b55a6e1f453a8bdcdd5db7fdcfedaafae143ce317d63f43c0717fbf3b66d777711536e99438f1861536e547f4645e821cb7db9bcbbbbab07b9fff3e5f4e1bfb450f319574b85abebb0c36f777737792b45483deb87ccb2b11dc6a8dc69a8b417b7c676777731954e5bcffca0b6c6900f63d4d60cdf2bab6b6c77779762b44ab7314dfcd71a5923463fdd90177255e47677779529eee3d9d90a51e6c2c58eb1b5f7982ca566b3ddddfd766bffadf3f4b1ed71546f19ddd987e9a875777c77777b256f2d59428ecf75637232a6ba87eaf93b5ddedddde45c69393ff70acfd2c6970ea37bd490bd31d6eebbbbbbbcfcbb35af6c8daa31c3778ef1ad4c44ac9b1d47bbbb7b8e374a4ba1a30fbb3dc7d61c2373f9d849bdf796aeaaaa66bb4bd4defb53e898639828199f638509b1cdf65a55559731428f314b67615b8ea14a67542b2d642fa9f7d6aaaabad0733aab990b61fb65c8ef31b63f89cd956ab5545555038317a8f21b89202222222222818804511b03920b1206c3284c94d6911d124020482c0a63180661100441081c84612884004410820441100208d1245290d203b512bac4070f67bb943e165a29c1b403b4f4cbe5a8cddf38d367503b044ed7728f655ea0d63378462d225033b4e4e816fd55308e0011046805704e4883fc4f363de618dba6fe13b7b64b504a3b0d0cfa880c7ff5d4a54c68e17ce22ca0a6c4509ea6e0860763528f730525559ea5525ec3dfab0fb3c660908674b419e8ac68ceae1187864a9087299d89f23405375c1893face15b474799649f5dc7dab7ecb5a856934a4a3c8404fed4bc1b3581ad2b080eec1b3949d6d6ba19457665f37f8ca4c1c2ff619e1594ee26954d4a4cb533ad5f57badf8316b09aca3a19e224b3df55f45ffd25268c3423a788c2e5ec417d544853e6dd6c6ad3d1231459e76427f29863944ea526ac471b2380c203b312caf53d0e1c1e834e39c423194e7abbcd7f0d35ac3e43118a4211d6d063a2b9ab36bc4a1a112e4614a87a13c4dc10d17c6a4be73052d5d9e65523d77dfaadfb256611a0de92832d053fb52f02c9686342ca07b282d655fdb5a38e595d9d70dbe320ba7f07d767896976c1a2256c6f2bcce77fd1e29754c5e0288891fe9b2429efed98d7f26e49149234cad48991a323f49920559525d411a4b80a6407a997fa1c23efeaa48f37af881ff78a7cd59c3d5e00066d1f9914aa5a93ec654b72b308e665aa2fbb78bbdb8f983c218baf196feaaf601ad90d0712b5977d1d9c63f09630e59d330c02f9e8dffeef366442e1f75ce49406f584a6490ad4f25d4474472486a0a4771e468be1a71d5a6c9a775e086c6479473d93e394859b8eebab3c2b9a15505e2de1d24060aedd14ff53bc08ab866500f7263a7f3b848e408486ef629c527440328b29fddae6d0c5ccef22e59e08ec688f06d77916bb264dd6cac698566252ede2079e490d01c851ff08a13608391cd8d8aa8e4b22da08c84c4ce5da5319f9133791705776e216ffb95bc8b12efbe537339cdaad6a773d95428763e79a5089808e5adccad5dd92d6539ed027fe9854146ea52eaa5efbc384da0fa325c5ea7a0c383ed24e394626128cfebbcd7f0d152c3e4113048433d6d863a2b9ab36bb443a312e4714a87813c9a021b2eec24be53454dba3c65533b77d78edfb256c0341aea292e9470fb6df02c1d5d6948588fe071a5bfb635e4d62bb92f1ea7e92c10e1fbe9f02c2fd93445508de579b5effa3d52ea18c2cbd185c0c95bef35d14132008ed57d6f8a60a53cc40730eb93d3173269a4292a52a052e02699c93d32525d35e98ec013a82e29e1a67f117b4751dcb658134cf485427003b9701af2be40000527b7b35488c2b60e85703722f5d326a2716b5b073f78228fcdba0ce4abb3583104e20b057d36361d2c9f2fba8307eb9841e5cf344815418598cc0ff24d9e49ed4f2088d9c7fbc1bc8e28624d465297d4a574f5d6b3b5c9c01661c19b211e05c969f1a126c35dcefc22d22823d21f7d87ac09e2e79b407254933adc7cdb4010a78db781133ba7529a018f278d1a4382641c9503347134b4cdad3d3c98f6883e0c89c73076d321cd1622bd24f0b8ab4b3a96fb61704ca5be0809222f28f11afe73b4921652540c1d7d9e4ffce13e358e67b12f2f49953dda0b738cc3ff702336e3769031485ba3810551c90aec3a40c92347ee2dac4bf4497376ea91c94546a10dfed41c1cabbd88b4522f0625c52f00962b72c0ee5953caa744f2aa3620f711398c880cf1a363cdb6cf088198ca25eb86121167905298b85d1a7108f77c38f14186dad89289102515189d9499f6a11c0507c888129b9b920ae5dc5b185ab09a08e10d8a5a341d6b7ee5609cdb8e08ca6da4d2a50198eb7396e383c1980cc334e02aa871e238080d9ebba37f1bf20fc2068104990bec5a55c38077841b6220451010b7a7f0130476ebd46dfa4d4130604f1d8d7f5fc1740eda433ed9f310530d0310267443338d2987a8229d15d8940dcf32de6de88931d3534d56ef077b178e48d976f01761b03d18826deb717444e067a3da69b48c902e1f0e4267ab7e33610d10eeda475701a67c4848a035c3843143c53d1a7c5a519211a989d40d2781bce127335e2eb118de760320748d04c2da44dc705128e71ce9d121863c63738823684c3a2696222a59ed0239e4c5003c8bfe2843686131c6196fd3c0422521a30eae7f786a6134b9983106341682ee632fe1b2f46d85ebf78e705746041a2f6323972f7306b47196dae3fffe26b34a37cd5ed910833181cbc387dd5bd90cbcb0298043104917973f6639d71ee38446f24fffc34fc28c05651ba96ace1e7b4284ff295faccf80fdf1843d4e50346816bb29b9819746c242e93d002ed0bdd508e2cfc573e2498cbd311d13a42baac0ab2b5a092c87cd7802433ee30ce22261a9509e33257c91bc73b8fc9bcc5c069c32b229d3642f2e43ac51ee5b92166337f9a60610743136a11a5bfe05c2422595d6c8c71d9622ceeb282c99bb6594eecee0a2124a864d93934395c122b7f6335f4bd1b501'),
	('\x7643edca0f0ec5b399e7fc4c1d05a4e9', '2026-03-04', '2026-03-04 09:00:02.195339+00', '2026-03-04 09:00:02.195369+00', 2, '\x28b52ffd60e206fd1000165e5f27008fea0156f0434662fbc9fa265951d49651ebd4cbd0cc0970a83732683c35bce9feff7ffa1702530050005500d65bbc9d43164b25a32782e4fcc6619155f3660435137a50f39684de920e6fe81252b5eb99865eb5ebed3c4e8f38c930edfc3df81e41d468409181f33cf81e8c5e74bca6f19a83e73dded0274663aef3627a26983badfa19574805fe5ca17843c714f6f3669c69f2ed55813f57e0cfde6ecbf733a6aebfb833574a7d7ef9de8b4f7e495d6fd18bbdbc9d3f9897d3e5a5b7db1ce73a31cc6794babcc4b097e5d2c77906580a482204a4e3244d20208d1010d0098d654b93d420d1fd2099185a8a52445af0868eb953b3b82cf0e60df6337b43a734f48c4ee03b2b86f5765b8572f9ec7cf5769fe1897dad2c85b7dbb66d7b1afa9d15a6552a529422110f1285038c6600b6ac596f57d936c7a257a5654e662770c30141cc5acebc32ec33a653c9820288e7bd646c332dabd41d268fe82e2189304c90875b9aff5e66aed43395a5a030fe76549022d2a407aecf36b70b40204042831cab3ba7eda7e203797edd2aad022e16ae6cde278ce4053a1f3d7b92c1ad3c6b48a034ba2e4701834870a946dc8c95e43b0e09d572b0d0026805f29a380db02c61c456ead8ff03b1f98d8c8639bcf31e5368009f5b645e6e0c2fb3317fc22b21f698a136a9e03c13b0b5e198a06be6e5e78b04ea88a5027f2d027a5058d09b05fa7823976dd2218a09ac9d8b8286c76f9c62c8df99b726d4357b'),
	('\xa1f9015bbebd2d4163d372b75ede944a', '2026-03-04', '2026-03-04 09:00:02.240508+00', '2026-03-04 09:00:02.240536+00', 2, '\x28b52ffd605e06951000f69d5e260091ba01901ea35469dbbf39b16445c41c330385141a458b2598f83edb9356c474ffffef2ef054004e0053004ed1fcba920e34802434803c10068264c53c2e2166fae3611ed6b41028e041736c29a19ced0bc7a69c6d7e3d4991a9b259f835841142020884e0e3340e8c104604383d907140e6e140a739f6d4b0e9e9cc987d09163b2dea7fa9e4e2fa4f4834c7be94e6d3feddb8bf75bbb8fe17d7bff9756ffd2f9579869d4f31cadf25847072de2595b9855d356b7eed585c4a97cbe6d7b59d979c19465d2e356a466131bf3fad16dfd881222d304f0ad124aaf040e65f9fdf9502cc94e941c29314551e24cdb12d76721819c6ed9ad17c7e736c098ebd6115d74eaa519b5f372171f9374e9b9f6f776a4eab6ad1fcbaaeeb1c8e6d67a571940ad1144d201c280a0f87865d00bae76af39be8bac6c2b28adb9aad565cc7f14051ab5633b34df38dd954b2a020de69afbf75e3368a75432532754750260b9224d2157bb7d77c8af5a5aa1601019cc0577224450c117c9f4e2d3c2050a241acec0e6569a7e2ad31b67ac8b0002e06ac6c5a4c402206f4157ab624c18c2fff7b20cb75aa01ba045bd4880d5849bd7321b12907c4edae493894f4dd9c1b7beebe35ed58b61a199ac0f11699171ac3bf6c8c07e113861dce50192ab89e09deda3026a737f3f1c322013942a9c0df89401e14085aab405dddb8b23d34c4f804e6bb4a89681b72e72df2df4ea209cdfa1e'),
	('\x42ff3f659774bd2cbc8858f73bdf09da', '2026-03-04', '2026-03-04 09:59:59.339464+00', '2026-03-04 09:59:59.339494+00', 2, '\x28b52ffd60be06151100061e6027f0aeea01d63a41c643f36376215a51c42577f647b91669442592c8b759b803ac69904d642c5e545500500055006ff1769c3288e07420a72919341eaaf1d4335920e37140697a268774c84c3af08e2e21d5bbbee9e8d5bbde8e5fd6e39a749a761cc20821c1d4982849822846a4189182d7041f093e8d0846ded12747af5ca7c5f44d9a3bb5fa195708067fae50bca3638cfb7933ee3cf976c3e0cf18fcd9dbf9f2fd8cb1ed2deecc95629f5f4218af28bfc4b6d7e8c56ede8e479a97d6e5a5b7f339c66874d328767999b19be5d2c7796a015240724140fab2aa0904a41102023aa1b1eccaaa1a24ba1f241643575715a916bca36beef42ab60afcf9c3fdccded1291dbda313f8ce9ab1dece57a15c3e435fbd9deff0e4be6696c2dbf9beef8b3afa9d19e7552cd55545221e240a144737005ff6acb753f93e48a35be67550672770244d8cc8590d9a5bc7fdc58432595010f1bc978c6de77595bac3e471b94b48220c16e4e196e6bf97992bf54d6629b0ccdfbe14aa4835e981edb3cdede0402040428318b33b95c9a7e203397cdd1aad022e86ad6cda277c04031a1f3d7392a006cc967f20cbd1aac1bf0489d4081958497d072169528e132d70a900d211760c964af824ca5bf6df3e2c7ae3b6616df8b41a141ac0e71699171ac3bf6c8c9ff049861d66a84c2ab89f096c6d08266735f3f1e345023b4291c05f8a402674db45af55b6ae6e5cd91e1a627002f3ae5229da98dc798b7c6a07d18466780f'),
	('\x50dbf6b0dc9c8bd1f7e9d0aad3d8dd98', '2026-03-04', '2026-03-04 11:59:59.471894+00', '2026-03-04 11:59:59.471942+00', 2, '\x28b52ffd60b606351100b69e6127f0aeea01d6854c6081e3f97d51526a6625304fa420cef293c12c9058be215e946902cf40ade52a57005100550099ca97f07e3eff41a794927cbc74a47ccb79fc4b4ec382588ec33a9078c992bca1cf49e5ae6f1a7ae5aef7f34845e265d3f47308821044e0803c1a088e07224188041b8de8801c03c83988a0c81b3ad5b0982bbda0be0995e652593fe33aa9c09f33186fe8b8d29ede8c37cefb39bd3ee30afcb9027ff67e5dbe9f7195fdc5a5b962d5e79f100463947f56d94becb299f7f348f393ba7e7abfcef1a5f35aacba7e62d84ce2628f03dd513251a64b0f649f6dee87a7405b6265d2919a2e95492754b3a718915420a8e80d5d7329679159e0ce1ded69f6868e69e81b36812fad18d6fb7519ccf5f9f9eafd7ec354fb6a590aefd7755d1735f44b2d8dab01539c280f0e1649e48068d806a0cb9cf57e99ae7b249659dcf66c76021b3824a859f9d06cd33e833ed62c288098de2b63bb715bc5bce11289ee1116ca023589b8c5f2df8be68af9c6b2140101add078f6444d0c118df1b71d2cd4423e203042831cb33b91c167c5514f7749d821056898b5dca19f612a07d0f8e86d9304356082fc03514938970bc499c0cf1ac1022b09ef5c488fca1172bb7a817f49779434c6297f14b13d2d44c55ddeb63da49b23431338dfa279a97d78188cf516466958e20f9da182c399c0d688607ab61920170272995281bf89401674db8a5eb36cdd6edcb23d18627402f35ca544b415b9778b7c6ae7a209cdc21e'),
	('\xa2278f81ff0d481d69526b948719fa94', '2026-03-04', '2026-03-04 11:59:59.501197+00', '2026-03-04 11:59:59.501221+00', 2, '\x28b52ffd605605b50f00f61b5926f0aeea01d6854c6081c3f9fa13b7d9d8711baabcee359d97923e105e3784e4a523b289f09caa4f0048004d00d47b8f5bdc2146f318406f18d0a1e63de3a0818f3a788caad11cbb7a4cad7686634fad36bb96240e0922c3b0ebf7e27b02068de77990d38062038acf2315bc86e0350cf86073ecc7a474e7577c670213e65fafcdb466d77ffffa8bf57bb17e9bdd76ab5f3b5d5e51ff4e39f9f5eabd28c1ebd57439252d7a35bb8618af249657cd6e6b7bf9a5574e965716f4b254e9f63ee59666d70f0c92882182d9212259e0488a209142736c4c7d8de2a2b05b3798ff84636752c2d69f16b4d96d9489e5d7f1d9ec3cb38ff9acd08966b76ddb063976fd0aa6cd09539f9a7eed7c5cac5fcaa439b60d9114411e1c22090f8498cc006c946d73287955b4ccc9a884252880224629e7af0cf38b772ad5c040b45fad6b697635daec28132d9bb21b201c52774404b22079389acaebd5fa3b65672a7422208011d8561c0539203042639c4a3be16066c5514f4b255443c135cc2f6e715a02a038c74aa00cb90e4201da0d20439c462e696028e9ef20a422e6dcd3ae39e0df802cdac6bdc0dc86ae5df0eea098019c6fd179b1317cecc6fc6c4ee9b0c50ca57905e799e0ad156382d28c900b015fa658e0af2290876ebbe8f565ebeec69ded9121462630cb554a445b917bb7c8ff76104d68a6f6'),
	('\x0ba4e74c7d2225c0f8721da0ebae5476', '2026-03-04', '2026-03-04 11:59:59.537686+00', '2026-03-04 11:59:59.537713+00', 2, '\x28b52ffd605605c50f00061c5a2700adea01d6493d911b09f059cfa3a3591f2171679dd5b0856316986e8637d7451afaff77553001500049004d0098a4881e28cb24d858d2d5682447236a1612c41a0663019fcfa077740c423beb998e4e3bebfd9c9a3c28060ed3cf218c100a480d8901458e238a8e282a14d40236106ca4073eded1e536294c6584f44cd5f6d2e2cb75decf25969abcdcc797fbd8fb656c1fdf4afb082b319dd5e3c7208c14841fabb4bfa6a56adecf21cc6313cb63de2ffbd51e573c2bcb631255cbecfc8be5f599f7f30c069309a1a15b413239e8899a22938177748c951d840671b337db4b4a47e7a6c3b5924a54ef972b14cb63e7a9f77beecaeda9551fbc5fce393f1ddd4a6beb6885b1f2a28f2f855ceee30ac53bfa0d133545161424059082b1cd0c40aee4ec5c53b33acee1aac37da04514b77a3952e3b69f908e850d0cc42bad05dfcae1ae7abf0aa5e3e8f4048607e5de20891c4c200faf13bfb5484ca767acfa1010d0047db19e0238203042639c4a3be16066c5514f4b255443c135cc2f6e715a02a0b0e44db98350807603c810a7914b1a184afa3b08a98839f7b46b0ef837208bb6712f30b7a16b17bc3b286600e75b745e6c0c1fbb313f9b533a6c3143695ec17926786bc598a03423e442c0972916f8ab08e4a1db2e7a7dd9babb71677b64889109cc729512d156e4de2df2bf1d44139aa93d'),
	('\x751f65fa1a7fee2e739826ec7c5b7c6e', '2026-03-04', '2026-03-04 11:59:59.560072+00', '2026-03-04 11:59:59.560093+00', 2, '\x28b52ffd60e40655110066de6027e0ceea01b69020e3a1f91a6a8c5fb60786c2cdf63c6186376455f0760ac47527cd19cc30837c38560051005500d47a8df7f308460ca625391ef2d5a381fc3f118ca2477214548fa479281940cb3bfa9c54ee7aa7a357ee7a3f971689bc6c9c7e0e618470002a80301235a4284a51743824043e0ff84420087947a71a2673a515d43b0113f8738641afcf9881f18e8e29ede9cd78e3bc9f6f309655dc36813f4fe0cfdeafcbf733a6b2afb834578cfafc13c228a1fc93cadec22e9b793f87383f2dd74fefd739be745e8b51d74f0b9b692ef6380796e9f230e90306a3111acf9e2c134344b743c5b2d0939c2893827774cea51c4546813b7fb4a7d93b3aa6a36fd8065f5a2dacf7eb3298eb73e3abf7fb0d53ed6b6525bc5fd7751dd4d12fad34ae529c4badfa19d749939c28100e958487a4611d802e73d6fb65baae616d76831f90286ad66ad06cd3fe8236aa49401031bd57c676e3b68a79c34522dd232a9405cb44e216cb7f2f9a2be69dca4a50b365c244992e2d907db6b91f9e0115f930691941203042639c323ea8ef67c551237d7b4c4681bb7878b2699f20020c283df4f24d06380e1e6c104c10e84dd7dd28108004996e444d5849760721a932872a2d7cac60e6d06622301960ad842fa2f0bdffe6b0881bd70d77c2079641310338dfa279d5359cadc60c1b8e61d86686f250c17d26686b4d30c1a22922c702758482c0df8a4006745b8a5e5fb6ce6f1cb33d30c4c80466b94a89682b72ef16f9df0ea209cdd41e'),
	('\xd4f92e14a0bdd5c9e4ffef01f5280979', '2026-03-04', '2026-03-04 11:59:59.595986+00', '2026-03-04 11:59:59.59601+00', 2, '\x28b52ffd606e06d51000169e5f2710adba01c62d9b6c78cf678816a3261bb5d71ceac8d46804bd90879977cd99bb9344040002001a57004e00540098679a61174430c7e3729969c886d3705c9783415e720a20ce70a4cc470ce9bf39b69c50aff6866353af36c3ae284965e9340c1b8222040d3c201129223d112946a4c860540ec86940ce2382a2e6d8bfcdead29ff8de047e318bbfafbd5c5c9a635b6bf3afd7765e33ec5bdfd21961fd4658bfcdf0bbd5afb5349fa87fe9b4fcba84a05845d7a5a53936334e6b861d695c5299cb66f8b5d5fc72775a994b0a4ecbd4e9f67eb272bc50a11098ab8389325958005a19c05ca918265c51938561d21c5b53df93d024ecd7cee67fe1d8dd7cb0f52905d70c3fcc25f3fb386d86ded9df9c5e1c4433fcbeef8b3876fd6bf3a8a5a98f51bf964e226c5335511a162a0710037a6c7303f05d8f6b8698ef7bb0a95d5ef774dc836d38a4b871d8f35ab779c53f97242088f66b762dd7791d9dad609154dd0e150a0235913437afd7ec2f9dbdb93888c5820dd84a9ea829c1816dfd3d204042639cba3b6d79a7e25753ee0ec058015c8c58b2c101a72dd076e8f99a04b171f68b403bbaaee302ce2528a3466cc04aa23b08c98e72406837d280a346cb73bccdb991e76e5ae38479a9855730850ee07a8be54597e16b183374730cc33667280f151ccf0469ad11132cad0e7536b0cb940afc4d0432d06d2d7a7dd9baba71cbf67888f109cc73955ad156e4de2df2a91d44139abd3d');
INSERT INTO rentgen.recovery OVERRIDING SYSTEM VALUE VALUES
	(2, 2, 'clean', 'ada', '2026-03-04 09:59:59.323341+00', 8, false, '\x28b52ffd60a5058d160026a87224208dd601a03a7c49796b5a71d20cb2f46420a7182291683276eb60fa785e22083000b056660069006a000c8af9550104fbbf25c58f9aaca4de9ba3865a168a298597901fd8712c1b37b0afca6362f9ba74816043385d7d3b902109d995dc48aa48e3e8402d8e9dc7c6ae20f3a37e23a56282326568ff59d2a5d03e473e43b095a9831d518a83e9cb38bde360bf4729010d81b1e9e27f0b61da2e71e074765def4dd8ef754169bed818af259cba7481314ca361120c2621d0304d83fdba1efa91d6af3992f5a5f57be6b44c317a45c3000860526c0bbf495a085e1ea750b06787e4c749f957ae530a53185b3e4f075d0f867796925fc22d3b15b215bf8e244a19a8778a9d2389526e112464d70db6e3f67791600ac10eb6336de457ea52d70eb44e574597a592f820deab3b3d4b0b9fd8a04b9bc93ac522a1701b9f42994e38a214666104184cdfc1d8f8576af90cc00c340d630960044c0340aec36e255d95d872250f958783e93b4bf31f8da777fcced3f4de895dd531791c8a83a9e38aae875bf6b7f3a7ae00a6930619f2e9b4c7f629212d4b754049f48dd848974ad82b9d9bae874342961f56a26b21c0b005d3687cc1d4f9912674262e9f5b9b2fb7e233be2ea66e1ff52b51016aa8819d5186981219194d922c633002421022c31b12c035394a3968a64a64a296ff9b63dc245160193c7cf0b01d551743c41041d9e24486d69c3db3ba46f27c071f56a1bc0a969ff297d829534e4a32d6f9395460dbfdb7834c23d6aa9f841d4d3922d7f31ab66155152e32cb90e337c91a0a896f649c9a6b58734682bfdec537bbb05b4cb330b779c9883d4035999a3ccc09200445e15a0835d63a6bfc0d6640dfe08134483d20bfd2106d2638ba753c2df65f8146b0c4664c3330fb9ac1ded78e76a3473b87b59ecf21a561b994a0ebb238ced4ae401bbb9cd4124e8e3e0f76820b110f50a3bed2ab093e14304013f4c7487b9217f1f08e992d08a6490f43753a3aab', '2026-03-04 09:59:59.334688+00', '2026-03-04 09:59:59.3825+00', '2026-03-04 09:59:59.394896+00', '2026-03-04 09:59:59.394896+00', NULL, '{"made_at":"2026-03-04T09:59:59.393728Z","message":"A new plan, made with the reruns'' own events, has nothing left to rerun and nothing stained.","steps_left":0,"stained":[],"blind_spots":[{"kind":"ingest_lag","message":"No ingest has been recorded. Check that rentgen_ingest is running.","steps":[]},{"kind":"rejected_events","message":"Rejected events: 1. Their runs may be missing; see `rentgen dead-letters`.","steps":[]}]}'),
	(1, 1, 'clean', 'ada', '2026-03-04 09:00:02.172442+00', 8, false, '\x28b52ffd60bc0d45200076b18b23206df54cb339613413ad5f6823dcc80e4386349121831faca0fabe1fa192322020002e7d0086007f0016fb376dc7131047f9e87b7d60e660f8e9943a4c5cbb5b8675ff1598e2fb7fd5bab490aef6e7732a619566a145781a1dc223e7b479834f1671584e9f192b537c31d6b9ffa2e8138d3e973645d7a13945b08a733765f3b9d15dda6f6a571e30c43ef5bf57cc786a18d1f7293e86d8c5e7c0130b103f95d6472e3e28f144dcd67bd551920dccd881b45b9a64712de1c21043dc8127188559341e88df45d9fcbb5a3c8b86d1284e834950d08edc75c52cd2d57c8f281b337fd80f88dfbca258a74f6610d6f8e0338b5585b23df0d15899b102c430090e933c4cb27018a7c5f7cc1c15a4ade8eaa9b407a56a2996a47e711e050054c9a638b4aa8e704572cb02bdcf89be0cfbca327d720e99395cfb845dbf32038018d2a24fb3466fca37ada46aa7bc102f395ba229664ce36b3abd31732cd0473b445fcc9a0503354c82331b88a74b558d1164d2f7d6ead38ecc2a9f99eb6be95b878fba7607f6ddfa74eada756d40a3bbd7e28b5c7f3709c411eee28bac76f8a6ccd8bd686ac72cc20ae34bc2c77c1d11c702c43fbdaa1f657bdadc7ae775beb67c3acc0b102972eedce13c8b45043b4ea711decda77c3016d2d3aec16028ba91380da091301a0f40a2583c9d3846a3d11c45c012f13ae9742b7ae71e7fbec7564ed175ead00bd621dae14eb90ea52add3a58e5b5db4b3526e9fe25e7be73ed96d58de3380b7d1b9dae6b6a639d8f476fec80c0a811a619911911912449b28c014002420ca132f512201429c7811c330811420821644424945082092810322d1ca15246a3dd567b9658afa12729de363a61d92aa6fdf821ea5c62af3b6c222cfd343f32daab3cc8a44352880aa9089682ca669c3437eb9c2cd1c70f287284d79af0b9744c3c8b7979a21d43395241ed8fc61e95c38c9b409444e0b8fe4992bb16a765ad0f81196d2ff93c183c22e6a90d7b93a0f23bcfde675acf5e2feacad686843d007ae6d1b3abb214753c168cec74e4d1f24ceecad3eeaff5b2fdcca3450b211f19ca5f9c781322fbb0061adaf243494a6266f85541bd40c7c0bcbd083ee4aa8091006b3cbe1ff9bade964ca9f96a5b60f570c0dedbcb05cec210887f46677187d4a906b997c00e0df2c11da59166cebb7e97c05192b3aa031207e9ca09b16fa20ba5ca010b9e321fdcdbceb06999025acebcf45a86668e4c57029eff305a5064c072401d715ac390ee0e41a714b481d9408423091cbb36d1ed87c2d92d9f2649dc77241413443fe4e175fb184122a86b13829438fcdbf94bc8e99180fe489c8ac3e6dee732253b264a9c77a59f700e820989445fe544474abf2927e77e2027ea82500444366a3177cad5d584160a408d26503fe6a7cb5f878d63ccd93be067e961903a5d5555', '2026-03-04 09:00:02.189917+00', '2026-03-04 09:00:02.282653+00', '2026-03-04 09:00:02.300255+00', '2026-03-04 09:00:02.300255+00', NULL, '{"made_at":"2026-03-04T09:00:02.298933Z","message":"A new plan, made with the reruns'' own events, has nothing left to rerun and nothing stained.","steps_left":0,"stained":[],"blind_spots":[{"kind":"ingest_lag","message":"No ingest has been recorded. Check that rentgen_ingest is running.","steps":[]},{"kind":"rejected_events","message":"Rejected events: 1. Their runs may be missing; see `rentgen dead-letters`.","steps":[]}]}'),
	(3, 3, 'running', 'ada', '2026-03-04 11:59:59.443969+00', 1, false, '\x28b52ffd60f226a52f0086b9a125208db801ac71fd57724d32e7aca96c231fa47624813632d6c02d625bd5e610c10180018c0393009b009400d1331ae67834493e4bc34962895e268ec168df0ecd97d3f6f364b7146da37cf39b82d8256978ef391b2e1cb7d306ed7e1d80e2fb7f92f6442b2ce9fbeb684117469b2afc8c1dd18eebf9b443fbaa904c3d7fd72e507c3152aeff9cd8d08ced3a399afaf07464a08b6be7f269d7d83dd1e74855266cdb86f8bfa55d0b3174e63714dfb675f13d2c45a4ed4f39bde3e28393a508de51a5ea1861c676ef89cf71fccc2cda4ab48bcf99f8e179ee5af71c88ddae8a5dd6561252fcf1f2f42d719c48875ddb54d8319805a3219ecfd8b6957e588ac6d26808306ddf45f9f4b3140081340ec7027934c8a331cc64a71d4bbb2a58f24789f2d9d50f99d2f679e544cadb774148c5077f579428281f077c3352bb96a1351a0b4d63c11a0b80a6d13cf1fd2ec9be3b15fbf23c38a1a6659201133b2009174842c67c8e628ea532c987d1112f7a9c1b4edebf9c1ac698de1f9fbaa4e83b377c7422b4f3d43e2db3613bc6439e7236e5b36d431955cef7c3706a77bb24000c32f5d4ae47dbca131b72ca792e9f4f0b897b6ea4c54a3a4f70b46b677c3cbd9f5d92c8a4704770b58b016834a6b1d038d3d67b2251d1a9f8fc7e1eea275738257f575bc795cea70d5f54a912e83bed159248dbf796a88ff2e9e95d53fe248b2d5bb69186698cebf8041e8cc35149082545e753927c5d3da54f6eef08e9eda0a4c8824879d5d1e180acc7a3c130c6186302020e08638c314c8031c61680d5b000d63091b69589e31a621a0047f334f654c71185c21a597f899ef1608c31e63d39efbae3fba3a8d4d1d403ed086ea82eb5e184924e1da464a5ca1a3d0b92d09153bf92aeef1cf7148169a8d1359a111111912449b28c01e10484208498b30c3d1260d224c77124838010318a10620c1114012148480821c110ceac1e063e006753f1039eae26d083c4653b7ed0f716c00b7a6c1384e3c97f3d7aece58720d72c2aa8f689f65ceafbcd6957c1fe4102ff8e0077d7f851ff8ad45c352fe21f0d5b315369057a20e86a85c6afe57ad05b26d1a35155416ed7f4b3afe231d62a254b202a47eca7016345b71645fcb247df6d009e861e26201008e5ef83028f80d077d29f3a34a873024637d7df7c0a73f09117b0605a78e7ca2da21002cb8f4306e74cef45d0c20a67b8a187e748a7d93d4e734141d92f6df23afcea78047e9782f3393cc10294cd402b8a48560192fe80a31a43f4e39e636bb2d12ef41d0d99d251bd95b1600706240a3ec93bce353795b833fac8b083c1121f11484066ad8ae09100306a80c0740814d442077b068eb714a80da5d16f1c16b9241b30f12572219de024ac46b2544034d3a4273964e14603a6fe24877de8be45fcbae5073095d1898063371a6d3e9ae4dfd14595a38d7925550cfb3e10ac7d6f02545123839c6042ea0efa71468ed3ea988fae94e86bdf89dd8a5400f98bfcf67facaccddf066b0f5621022baf96bc36c6d56f77a77910bceb7f87947b36a4a646e8077ad63ec8d01c091966d0b72a8e7b5533901ee7ddc71ba13e5e06a1444140ff8c053fe36e084374d1e89706509cc4f9e1acd21d127b4be30dae5f5da7b87509012ba0f908532462f8ce2d5f39a893fb617695bd61c51ebad82e96b47d8e14cfd1491e46f188ebae8c18d79753a75ce7e6bd4297675d42cccabd8cc72c9bc3570da395b87c7196d6957de8528ef9814cf7701141abe792959dc970489aac2724bde5c5fb0d576277985bc32fab1d592c9adada5859b42124da3a7b6ba8375f7ffda29a465ac091ea1be9f438c0e41b3f93ed9f9c3f2fb3c92c6a0fc2e274464122966315e8cd29031ad038cd087dd58c0d8adf3c113a570cb66c46090deee9f22b6e97e14124a5b5ac8823e661f3391c51badc0c1454f511a25f30c0c80033b8b4b45cc00e5c3ec482638fe5a4f3b49cedc848aef030fb487eb58be30063e03fb7718279765eebbdc52379e6dade6ce5967f61bb1d384a9c314de05327c3270587cb132a49f687c6a9bf744f8ea8f418312c2d628b7ca12b928701906a821205208f26787f4ccab07e57c4259ef349829ba487b1d469565105', '2026-03-04 11:59:59.461506+00', NULL, NULL, '2026-03-04 11:59:59.461506+00', NULL, NULL);
INSERT INTO rentgen.recovery_step VALUES
	(1, 1, 'payments/load/-1/day2', 3, 'done', false, false, false, '{"id":1,"state":"done","clear_confirmed":true,"cleared_at":"2026-03-04T09:00:02.191744Z","next_map_index":0,"try_number":2,"succeeded":true,"started_at":"2026-03-04T09:00:02.195339Z","ended_at":"2026-03-04T09:00:02.195357Z"}'),
	(1, 3, '/842c997d-a364-5397-95c2-9a4779da3b67', 2, 'done', false, false, false, '{"id":3,"state":"done","note":"Repeated by hand.","settled_doubts":["by_hand"],"ended_at":"2026-03-04T09:00:02.234758Z"}'),
	(1, 2, 'ledger/post/-1/day2', 5, 'done', false, false, false, '{"id":2,"state":"done","settled_doubts":["hazard"],"confirmed_at":"2026-03-04T09:00:02.234758Z","clear_confirmed":true,"cleared_at":"2026-03-04T09:00:02.237593Z","next_map_index":0,"try_number":2,"succeeded":true,"started_at":"2026-03-04T09:00:02.240508Z","ended_at":"2026-03-04T09:00:02.240525Z"}'),
	(3, 5, 'totals/delete/-1/day3', 3, 'done', false, false, false, '{"id":5,"state":"done","clear_confirmed":true,"cleared_at":"2026-03-04T11:59:59.535977Z","next_map_index":0,"try_number":2,"succeeded":true,"started_at":"2026-03-04T11:59:59.537686Z","ended_at":"2026-03-04T11:59:59.537702Z"}'),
	(2, 1, 'clicks/load/-1/day2', 3, 'done', false, false, false, '{"id":1,"state":"done","clear_confirmed":true,"cleared_at":"2026-03-04T09:59:59.336165Z","next_map_index":0,"try_number":2,"succeeded":true,"started_at":"2026-03-04T09:59:59.339464Z","ended_at":"2026-03-04T09:59:59.339481Z"}'),
	(3, 3, 'archive/copy/-1/day2', 0, 'excluded', false, false, false, '{"id":3,"state":"excluded"}'),
	(3, 9, 'orders/publish/-1/day3', 0, 'waiting', false, false, false, '{"id":9,"state":"waiting"}'),
	(3, 10, 'totals/insert/-1/day3', 0, 'waiting', false, false, false, '{"id":10,"state":"waiting"}'),
	(3, 11, 'orders/stage/-1/day4', 0, 'waiting', false, false, false, '{"id":11,"state":"waiting"}'),
	(3, 4, 'audit/log/-1/day2', 1, 'needs_person', false, false, true, '{"id":4,"state":"needs_person","note":"It adds rows to shop.public.audit_log, which a rerun would double or leave bad. Delete them first. Confirm that the rows that it added have been deleted.","attention":true,"doubt":"hazard"}'),
	(3, 1, 'orders/stage/-1/day2', 3, 'done', false, false, false, '{"id":1,"state":"done","clear_confirmed":true,"cleared_at":"2026-03-04T11:59:59.463312Z","next_map_index":0,"try_number":2,"succeeded":true,"started_at":"2026-03-04T11:59:59.471894Z","ended_at":"2026-03-04T11:59:59.471928Z"}'),
	(3, 2, 'totals/delete/-1/day2', 3, 'done', false, false, false, '{"id":2,"state":"done","clear_confirmed":true,"cleared_at":"2026-03-04T11:59:59.499387Z","next_map_index":0,"try_number":2,"succeeded":true,"started_at":"2026-03-04T11:59:59.501197Z","ended_at":"2026-03-04T11:59:59.501210Z"}'),
	(3, 6, 'orders/publish/-1/day2', 3, 'done', false, false, false, '{"id":6,"state":"done","clear_confirmed":true,"cleared_at":"2026-03-04T11:59:59.558344Z","next_map_index":0,"try_number":2,"succeeded":true,"started_at":"2026-03-04T11:59:59.560072Z","ended_at":"2026-03-04T11:59:59.560084Z"}'),
	(3, 7, 'totals/insert/-1/day2', 3, 'done', false, false, false, '{"id":7,"state":"done","clear_confirmed":true,"cleared_at":"2026-03-04T11:59:59.594258Z","next_map_index":0,"try_number":2,"succeeded":true,"started_at":"2026-03-04T11:59:59.595986Z","ended_at":"2026-03-04T11:59:59.596000Z"}'),
	(3, 8, 'orders/stage/-1/day3', 3, 'running', true, false, false, '{"id":8,"state":"running","before":{"-1":["success",1,"2026-03-03T01:12:00Z"]},"clear_confirmed":true,"cleared_at":"2026-03-04T11:59:59.629065Z","next_map_index":0,"try_number":2,"started_at":"2026-03-04T11:59:59.630857Z"}');
INSERT INTO rentgen.recovery_worker VALUES
	(true, '2026-03-04 11:59:59.631971+00', NULL);
INSERT INTO rentgen.run_day_2026_03 VALUES
	('01a27ac6-ea58-5866-a2a3-cf3d492d1541', '2026-03-01', '2026-03-01 01:24:00+00', '2026-03-01 01:24:00+00', '2026-03-01 01:30:00+00', '2026-03-01 01:30:00+00', NULL, NULL, -8358107713727753908, NULL, NULL, NULL, -937826592919401303, 'day1', -1, 1, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{6956060379844755896,8861404100025101989}'),
	('068b98b5-e0aa-5d7a-b288-7de677d97c74', '2026-03-02', '2026-03-02 02:06:00+00', '2026-03-02 02:06:00+00', '2026-03-02 02:12:00+00', '2026-03-02 02:12:00+00', NULL, NULL, -2025726093416697682, NULL, NULL, NULL, -3458719947667740405, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{7085507669696452690,7350051102796655324}'),
	('078c2670-58d1-52a6-a547-53e4d557381d', '2026-03-03', '2026-03-03 02:06:00+00', '2026-03-03 02:06:00+00', '2026-03-03 02:12:00+00', '2026-03-03 02:12:00+00', NULL, NULL, -2025726093416697682, NULL, NULL, NULL, -5317544889487194090, 'day3', -1, 1, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{2875481754198026675,7085507669696452690}'),
	('0b461b4f-8384-5872-8d61-58add350b1f5', '2026-03-01', '2026-03-01 02:06:00+00', '2026-03-01 02:06:00+00', '2026-03-01 02:12:00+00', '2026-03-01 02:12:00+00', NULL, NULL, -2025726093416697682, NULL, NULL, NULL, 771883764428560278, 'day1', -1, 1, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{-4351495133074921743,7085507669696452690}'),
	('16b00be8-6339-515a-922b-30e465b3fcdc', '2026-03-02', '2026-03-02 01:00:00+00', '2026-03-02 01:00:00+00', '2026-03-02 01:54:00+00', '2026-03-02 01:54:00+00', NULL, NULL, 5885727101873905537, NULL, NULL, NULL, 7188674633059989576, 'day2', NULL, NULL, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-6586333604371791923,5158662888889887506}'),
	('1a0b88b1-229f-5dde-b5c7-8c2958c8ea95', '2026-03-04', '2026-03-04 01:06:00+00', '2026-03-04 01:06:00+00', '2026-03-04 01:12:00+00', '2026-03-04 01:12:00+00', NULL, NULL, -6058687401545640653, NULL, NULL, NULL, -4151988987145895256, 'day4', -1, 1, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{4063435749157848331,4934380434347821462}'),
	('1cd76f82-71ec-59d4-b566-40ac24b378f8', '2026-03-03', '2026-03-03 01:00:00+00', '2026-03-03 01:00:00+00', '2026-03-03 01:54:00+00', '2026-03-03 01:54:00+00', NULL, NULL, 1436201983501263241, NULL, NULL, NULL, 9072646211234389083, 'day3', NULL, NULL, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{38916680106484303,5175271980769890864}'),
	('1ede661e-a499-5137-8868-12ec02e56add', '2026-03-02', '2026-03-02 04:00:00+00', '2026-03-02 04:00:00+00', '2026-03-02 04:54:00+00', '2026-03-02 04:54:00+00', NULL, NULL, 1415460239943641703, NULL, NULL, NULL, -4697736628472201003, 'day2', NULL, NULL, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-4514520221078924845,-4270724513742095406}'),
	('26794c6f-8bbc-54ee-97fc-6cbfea937fe7', '2026-03-01', '2026-03-01 03:06:00+00', '2026-03-01 03:06:00+00', '2026-03-01 03:12:00+00', '2026-03-01 03:12:00+00', NULL, NULL, -5502891900155671645, NULL, NULL, NULL, -6500141263338615929, 'day1', -1, 1, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{-978961043573355833,4836796614566575377}'),
	('30421f6c-3cd1-5c34-b273-2332b9b19d6b', '2026-03-01', '2026-03-01 03:00:00+00', '2026-03-01 03:00:00+00', '2026-03-01 03:54:00+00', '2026-03-01 03:54:00+00', NULL, NULL, -6407018600357787241, NULL, NULL, NULL, -6500141263338615929, 'day1', NULL, NULL, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{-1062998141563240376,6495033871064928197}'),
	('397877ac-20ec-5ff5-b4ec-192234065e19', '2026-03-03', '2026-03-03 03:00:00+00', '2026-03-03 03:00:00+00', '2026-03-03 03:54:00+00', '2026-03-03 03:54:00+00', NULL, NULL, -6407018600357787241, NULL, NULL, NULL, -1788867878107351833, 'day3', NULL, NULL, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-1062998141563240376,6495033871064928197}'),
	('39fff768-e2db-5dcc-afc8-f30179618a00', '2026-03-04', '2026-03-04 01:00:00+00', '2026-03-04 01:00:00+00', '2026-03-04 01:54:00+00', '2026-03-04 01:54:00+00', NULL, NULL, 5885727101873905537, NULL, NULL, NULL, -4151988987145895256, 'day4', NULL, NULL, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{-6586333604371791923,5158662888889887506}'),
	('40bc30a1-346c-5d45-8a04-40f5fa51701f', '2026-03-02', '2026-03-02 01:00:00+00', '2026-03-02 01:00:00+00', '2026-03-02 01:54:00+00', '2026-03-02 01:54:00+00', NULL, NULL, 1436201983501263241, NULL, NULL, NULL, 7031030628329412770, 'day2', NULL, NULL, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{38916680106484303,5175271980769890864}'),
	('41d14072-8e55-58bc-adc1-917ca3948aac', '2026-03-01', '2026-03-01 03:24:00+00', '2026-03-01 03:24:00+00', '2026-03-01 03:30:00+00', '2026-03-01 03:30:00+00', NULL, NULL, -2753326387781192700, NULL, NULL, NULL, -6500141263338615929, 'day1', -1, 1, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{3208834884435989626,6938163244187141714}'),
	('4542f42b-f113-5ea3-853c-151e1db4d7b1', '2026-03-04', '2026-03-04 03:06:00+00', '2026-03-04 03:06:00+00', '2026-03-04 03:12:00+00', '2026-03-04 03:12:00+00', NULL, NULL, -5502891900155671645, NULL, NULL, NULL, -1347588118091691825, 'day4', -1, 1, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{2981931090608812549,4836796614566575377}'),
	('498a4385-9d4c-5149-b845-10204269525f', '2026-03-02', '2026-03-02 03:24:00+00', '2026-03-02 03:24:00+00', '2026-03-02 03:30:00+00', '2026-03-02 03:30:00+00', NULL, NULL, -2753326387781192700, NULL, NULL, NULL, -1602236188795680037, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-4678346831409756744,6938163244187141714}'),
	('4b3f6b00-17a6-5e37-a1be-78f58f1bce61', '2026-03-03', '2026-03-03 01:00:00+00', '2026-03-03 01:00:00+00', '2026-03-03 01:54:00+00', '2026-03-03 01:54:00+00', NULL, NULL, 8846308917212980594, NULL, NULL, NULL, 7939363105145691624, 'day3', NULL, NULL, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-6586333604371791923,5158662888889887506}'),
	('4e485551-58a9-5feb-bd2f-11aae57c2776', '2026-03-03', '2026-03-03 01:00:00+00', '2026-03-03 01:00:00+00', '2026-03-03 01:54:00+00', '2026-03-03 01:54:00+00', NULL, NULL, 5885727101873905537, NULL, NULL, NULL, 488482513205066536, 'day3', NULL, NULL, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-6586333604371791923,5158662888889887506}'),
	('4f33e843-dad8-528e-858f-e131c19f3267', '2026-03-01', '2026-03-01 01:00:00+00', '2026-03-01 01:00:00+00', '2026-03-01 01:54:00+00', '2026-03-01 01:54:00+00', NULL, NULL, 8846308917212980594, NULL, NULL, NULL, -4993887561412279781, 'day1', NULL, NULL, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{-6586333604371791923,5158662888889887506}'),
	('543deaf7-fd32-5252-88df-a16b2cca698d', '2026-03-04', '2026-03-04 02:06:00+00', '2026-03-04 02:06:00+00', '2026-03-04 02:12:00+00', '2026-03-04 02:12:00+00', NULL, NULL, -2025726093416697682, NULL, NULL, NULL, -419015738303136689, 'day4', -1, 1, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{-3707095262287936403,7085507669696452690}'),
	('56fee98d-7f40-5b4d-8724-827cc7a4e2c9', '2026-03-01', '2026-03-01 02:00:00+00', '2026-03-01 02:00:00+00', '2026-03-01 02:54:00+00', '2026-03-01 02:54:00+00', NULL, NULL, 6720122886433927673, NULL, NULL, NULL, 771883764428560278, 'day1', NULL, NULL, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{-9098383183085458240,-2400888193728335903}'),
	('67daaec0-4242-50fa-9362-49b3a300572c', '2026-03-03', '2026-03-03 02:00:00+00', '2026-03-03 02:00:00+00', '2026-03-03 02:54:00+00', '2026-03-03 02:54:00+00', NULL, NULL, 6720122886433927673, NULL, NULL, NULL, -5317544889487194090, 'day3', NULL, NULL, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-9098383183085458240,-2400888193728335903}'),
	('6b4348a2-1eef-5416-b04e-69fcf04230b2', '2026-03-03', '2026-03-03 01:24:00+00', '2026-03-03 01:24:00+00', '2026-03-03 01:30:00+00', '2026-03-03 01:30:00+00', NULL, NULL, -8358107713727753908, NULL, NULL, NULL, 9072646211234389083, 'day3', -1, 1, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-1714637039715099911,6956060379844755896}'),
	('6fefb3cb-f647-5549-beff-aed6768caf2b', '2026-03-02', '2026-03-02 04:06:00+00', '2026-03-02 04:06:00+00', '2026-03-02 04:12:00+00', '2026-03-02 04:12:00+00', NULL, NULL, -6064373259483406032, NULL, NULL, NULL, -4697736628472201003, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-7426632833486705689,-6868056683024902628}'),
	('702c42da-b512-5074-9555-fbcf888b835e', '2026-03-02', '2026-03-02 04:06:00+00', '2026-03-02 04:06:00+00', '2026-03-02 04:12:00+00', '2026-03-02 04:12:00+00', NULL, NULL, -6390530975876492817, NULL, NULL, NULL, 6908180956220471142, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-6998662653688748218,-130464293114807159}'),
	('71826be6-fbac-50e5-8bfd-f90d7b5a3894', '2026-03-02', '2026-03-02 01:06:00+00', '2026-03-02 01:06:00+00', '2026-03-02 01:12:00+00', '2026-03-02 01:12:00+00', NULL, NULL, 6670380598276563211, NULL, NULL, NULL, 7031030628329412770, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{1295092612015659389,6606665152307133107}'),
	('79b1d5cd-1750-55cf-a43a-70b475d6adf5', '2026-03-02', '2026-03-02 01:06:00+00', '2026-03-02 01:06:00+00', '2026-03-02 01:12:00+00', '2026-03-02 01:12:00+00', NULL, NULL, -6058687401545640653, NULL, NULL, NULL, 7188674633059989576, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-8394148263161970622,4063435749157848331}'),
	('81331ac4-3f2a-54c1-8fc4-cebf92560601', '2026-03-03', '2026-03-03 01:06:00+00', '2026-03-03 01:06:00+00', '2026-03-03 01:12:00+00', '2026-03-03 01:12:00+00', NULL, NULL, -6058687401545640653, NULL, NULL, NULL, 488482513205066536, 'day3', -1, 1, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-711624557997416025,4063435749157848331}'),
	('842c997d-a364-5397-95c2-9a4779da3b67', '2026-03-02', '2026-03-02 06:00:00+00', '2026-03-02 06:00:00+00', '2026-03-02 07:00:00+00', '2026-03-02 07:00:00+00', NULL, NULL, -2194909217547440857, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{}'),
	('88090373-ffe6-5ac7-b60f-79b3d6050270', '2026-03-02', '2026-03-02 03:00:00+00', '2026-03-02 03:00:00+00', '2026-03-02 03:54:00+00', '2026-03-02 03:54:00+00', NULL, NULL, -6407018600357787241, NULL, NULL, NULL, -1602236188795680037, 'day2', NULL, NULL, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-1062998141563240376,6495033871064928197}'),
	('8cae76fb-9697-5a27-bd9c-906b5bf115b4', '2026-03-03', '2026-03-03 03:06:00+00', '2026-03-03 03:06:00+00', '2026-03-03 03:12:00+00', '2026-03-03 03:12:00+00', NULL, NULL, -5502891900155671645, NULL, NULL, NULL, -1788867878107351833, 'day3', -1, 1, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-8422796882485556497,4836796614566575377}'),
	('8fc24b16-75df-5212-bdbd-7faefc12da82', '2026-03-03', '2026-03-03 03:24:00+00', '2026-03-03 03:24:00+00', '2026-03-03 03:30:00+00', '2026-03-03 03:30:00+00', NULL, NULL, -2753326387781192700, NULL, NULL, NULL, -1788867878107351833, 'day3', -1, 1, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{6938163244187141714,8181398026782729258}'),
	('90199baa-6fcc-54c4-bd1b-4d53af58bd50', '2026-03-01', '2026-03-01 01:00:00+00', '2026-03-01 01:00:00+00', '2026-03-01 01:54:00+00', '2026-03-01 01:54:00+00', NULL, NULL, 1436201983501263241, NULL, NULL, NULL, -937826592919401303, 'day1', NULL, NULL, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{38916680106484303,5175271980769890864}'),
	('930f53a3-d488-59bf-ab7e-d83a31c89761', '2026-03-02', '2026-03-02 01:00:00+00', '2026-03-02 01:00:00+00', '2026-03-02 01:54:00+00', '2026-03-02 01:54:00+00', NULL, NULL, 8846308917212980594, NULL, NULL, NULL, 4406420378222795945, 'day2', NULL, NULL, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-6586333604371791923,5158662888889887506}'),
	('9835d973-13dd-510c-bd5a-051fbc874e86', '2026-03-03', '2026-03-03 01:06:00+00', '2026-03-03 01:06:00+00', '2026-03-03 01:12:00+00', '2026-03-03 01:12:00+00', NULL, NULL, 6670380598276563211, NULL, NULL, NULL, 9072646211234389083, 'day3', -1, 1, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-7313440485608603174,1295092612015659389}'),
	('9857eef5-329f-55e8-8720-535fa85b9f40', '2026-03-03', '2026-03-03 01:06:00+00', '2026-03-03 01:06:00+00', '2026-03-03 01:12:00+00', '2026-03-03 01:12:00+00', NULL, NULL, 2470727412527861136, NULL, NULL, NULL, 7939363105145691624, 'day3', -1, 1, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-6665618990150758044,409768331198345902}'),
	('98a23242-a600-5a8f-9267-73f245fdd48d', '2026-03-01', '2026-03-01 01:00:00+00', '2026-03-01 01:00:00+00', '2026-03-01 01:54:00+00', '2026-03-01 01:54:00+00', NULL, NULL, 5885727101873905537, NULL, NULL, NULL, 1090953148829287572, 'day1', NULL, NULL, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{-6586333604371791923,5158662888889887506}'),
	('a0da4706-f40d-54f7-a04c-e3f09fe49d8e', '2026-03-04', '2026-03-04 01:00:00+00', '2026-03-04 01:00:00+00', '2026-03-04 01:54:00+00', '2026-03-04 01:54:00+00', NULL, NULL, 8846308917212980594, NULL, NULL, NULL, -1549739984783239571, 'day4', NULL, NULL, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{-6586333604371791923,5158662888889887506}'),
	('a1337355-43fa-5392-a183-4077ab2b823b', '2026-03-02', '2026-03-02 01:24:00+00', '2026-03-02 01:24:00+00', '2026-03-02 01:30:00+00', '2026-03-02 01:30:00+00', NULL, NULL, -8358107713727753908, NULL, NULL, NULL, 7031030628329412770, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{2969037494561729139,6956060379844755896}'),
	('a8d5001d-9668-505a-b233-158124109dd8', '2026-03-01', '2026-03-01 01:06:00+00', '2026-03-01 01:06:00+00', '2026-03-01 01:12:00+00', '2026-03-01 01:12:00+00', NULL, NULL, 6670380598276563211, NULL, NULL, NULL, -937826592919401303, 'day1', -1, 1, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{1295092612015659389,3734118169548704963}'),
	('a9ef49d2-dbf1-5e32-9844-6d53efd28ee1', '2026-03-02', '2026-03-02 02:00:00+00', '2026-03-02 02:00:00+00', '2026-03-02 02:54:00+00', '2026-03-02 02:54:00+00', NULL, NULL, 6720122886433927673, NULL, NULL, NULL, -3458719947667740405, 'day2', NULL, NULL, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-9098383183085458240,-2400888193728335903}'),
	('aa8bbca5-c1ed-506f-8390-7edf5a969252', '2026-03-04', '2026-03-04 02:00:00+00', '2026-03-04 02:00:00+00', '2026-03-04 02:54:00+00', '2026-03-04 02:54:00+00', NULL, NULL, 6720122886433927673, NULL, NULL, NULL, -419015738303136689, 'day4', NULL, NULL, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{-9098383183085458240,-2400888193728335903}'),
	('b4da4ab1-c60f-54ce-be9a-f7bbe3928616', '2026-03-02', '2026-03-02 04:00:00+00', '2026-03-02 04:00:00+00', '2026-03-02 04:54:00+00', '2026-03-02 04:54:00+00', NULL, NULL, 6058452589562497490, NULL, NULL, NULL, 6908180956220471142, 'day2', NULL, NULL, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-8476361211665231162,4540830797171538105}'),
	('b82326b2-efcc-5d59-9221-78282a0857b3', '2026-03-04', '2026-03-04 01:06:00+00', '2026-03-04 01:06:00+00', '2026-03-04 01:12:00+00', '2026-03-04 01:12:00+00', NULL, NULL, 2470727412527861136, NULL, NULL, NULL, -1549739984783239571, 'day4', -1, 1, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{-6665618990150758044,7702340446423808586}'),
	('bcc59837-c0d7-5b0c-82b5-f8be711378a6', '2026-03-04', '2026-03-04 01:24:00+00', '2026-03-04 01:24:00+00', '2026-03-04 01:30:00+00', '2026-03-04 01:30:00+00', NULL, NULL, -8358107713727753908, NULL, NULL, NULL, -3960146563630216130, 'day4', -1, 1, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{259499849568101305,6956060379844755896}'),
	('bcd353ef-b8c3-5b05-bcc3-0abe9c067b96', '2026-03-04', '2026-03-04 01:06:00+00', '2026-03-04 01:06:00+00', '2026-03-04 01:12:00+00', '2026-03-04 01:12:00+00', NULL, NULL, 6670380598276563211, NULL, NULL, NULL, -3960146563630216130, 'day4', -1, 1, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{1295092612015659389,8830968675326511735}'),
	('be39c325-cc22-5c6e-8120-019d9345faca', '2026-03-02', '2026-03-02 03:06:00+00', '2026-03-02 03:06:00+00', '2026-03-02 03:12:00+00', '2026-03-02 03:12:00+00', NULL, NULL, -5502891900155671645, NULL, NULL, NULL, -1602236188795680037, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{4541637566627627044,4836796614566575377}'),
	('c4cafa59-002a-5ce6-ad1f-f873a85ee84d', '2026-03-04', '2026-03-04 03:24:00+00', '2026-03-04 03:24:00+00', '2026-03-04 03:30:00+00', '2026-03-04 03:30:00+00', NULL, NULL, -2753326387781192700, NULL, NULL, NULL, -1347588118091691825, 'day4', -1, 1, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{2427079995592873230,6938163244187141714}'),
	('cc5df9d6-f092-5c75-a6b4-c451357487c7', '2026-03-01', '2026-03-01 01:06:00+00', '2026-03-01 01:06:00+00', '2026-03-01 01:12:00+00', '2026-03-01 01:12:00+00', NULL, NULL, -6058687401545640653, NULL, NULL, NULL, 1090953148829287572, 'day1', -1, 1, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{4063435749157848331,9207318742540734106}'),
	('d08ae95f-28db-5b61-bf08-8bf2dc04d776', '2026-03-01', '2026-03-01 01:06:00+00', '2026-03-01 01:06:00+00', '2026-03-01 01:12:00+00', '2026-03-01 01:12:00+00', NULL, NULL, 2470727412527861136, NULL, NULL, NULL, -4993887561412279781, 'day1', -1, 1, '2026-03-01 00:00:00+00', '2026-03-01 00:00:00+00', NULL, NULL, '{-6665618990150758044,6925983131547456188}'),
	('d133a195-c80a-518b-8cfe-23bc43741579', '2026-03-04', '2026-03-04 01:00:00+00', '2026-03-04 01:00:00+00', '2026-03-04 01:54:00+00', '2026-03-04 01:54:00+00', NULL, NULL, 1436201983501263241, NULL, NULL, NULL, -3960146563630216130, 'day4', NULL, NULL, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{38916680106484303,5175271980769890864}'),
	('d932087a-666f-51e2-8651-58f1c20b1c11', '2026-03-02', '2026-03-02 01:06:00+00', '2026-03-02 01:06:00+00', '2026-03-02 01:12:00+00', '2026-03-02 01:12:00+00', NULL, NULL, 2470727412527861136, NULL, NULL, NULL, 4406420378222795945, 'day2', -1, 1, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-7351396266411978633,-6665618990150758044}'),
	('f50b0934-72c9-5e23-96fe-f3d9afeaa103', '2026-03-04', '2026-03-04 03:00:00+00', '2026-03-04 03:00:00+00', '2026-03-04 03:54:00+00', '2026-03-04 03:54:00+00', NULL, NULL, -6407018600357787241, NULL, NULL, NULL, -1347588118091691825, 'day4', NULL, NULL, '2026-03-04 00:00:00+00', '2026-03-04 00:00:00+00', NULL, NULL, '{-1062998141563240376,6495033871064928197}'),
	('4dca5dca-505e-59e0-bdf4-aed5929dbff5', '2026-03-04', '2026-03-04 09:00:02.195339+00', '2026-03-04 09:00:02.195339+00', '2026-03-04 09:00:02.195369+00', '2026-03-04 09:00:02.195369+00', NULL, NULL, -6058687401545640653, NULL, NULL, NULL, 7188674633059989576, 'day2', -1, 2, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-8394148263161970622,4063435749157848331}'),
	('70f9cec6-46ae-5da4-bd55-84810d5102db', '2026-03-04', '2026-03-04 09:00:02.240508+00', '2026-03-04 09:00:02.240508+00', '2026-03-04 09:00:02.240536+00', '2026-03-04 09:00:02.240536+00', NULL, NULL, -2025726093416697682, NULL, NULL, NULL, -3458719947667740405, 'day2', -1, 2, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{7085507669696452690,7350051102796655324}'),
	('73bd8d84-4308-50f4-9a69-613e4d740219', '2026-03-04', '2026-03-04 09:59:59.339464+00', '2026-03-04 09:59:59.339464+00', '2026-03-04 09:59:59.339494+00', '2026-03-04 09:59:59.339494+00', NULL, NULL, 2470727412527861136, NULL, NULL, NULL, 4406420378222795945, 'day2', -1, 2, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-7351396266411978633,-6665618990150758044}'),
	('5b5af6b4-b9b1-5aa8-bacc-ca8c5ccde8ad', '2026-03-04', '2026-03-04 11:59:59.471894+00', '2026-03-04 11:59:59.471894+00', '2026-03-04 11:59:59.471942+00', '2026-03-04 11:59:59.471942+00', NULL, NULL, 6670380598276563211, NULL, NULL, NULL, 7031030628329412770, 'day2', -1, 2, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{1295092612015659389,6606665152307133107}'),
	('9d608c02-86e0-5a26-a271-65aafa100c21', '2026-03-04', '2026-03-04 11:59:59.501197+00', '2026-03-04 11:59:59.501197+00', '2026-03-04 11:59:59.501221+00', '2026-03-04 11:59:59.501221+00', NULL, NULL, -5502891900155671645, NULL, NULL, NULL, -1602236188795680037, 'day2', -1, 2, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{4541637566627627044,4836796614566575377}'),
	('0fa20477-d064-5896-8c6b-06ff32516d0f', '2026-03-04', '2026-03-04 11:59:59.537686+00', '2026-03-04 11:59:59.537686+00', '2026-03-04 11:59:59.537713+00', '2026-03-04 11:59:59.537713+00', NULL, NULL, -5502891900155671645, NULL, NULL, NULL, -1788867878107351833, 'day3', -1, 2, '2026-03-03 00:00:00+00', '2026-03-03 00:00:00+00', NULL, NULL, '{-8422796882485556497,4836796614566575377}'),
	('c0890af9-b719-5505-aa4f-ba4a19cd8605', '2026-03-04', '2026-03-04 11:59:59.560072+00', '2026-03-04 11:59:59.560072+00', '2026-03-04 11:59:59.560093+00', '2026-03-04 11:59:59.560093+00', NULL, NULL, -8358107713727753908, NULL, NULL, NULL, 7031030628329412770, 'day2', -1, 2, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{2969037494561729139,6956060379844755896}'),
	('ee512ef5-1a87-5e8c-bb43-3d3fdab64c97', '2026-03-04', '2026-03-04 11:59:59.595986+00', '2026-03-04 11:59:59.595986+00', '2026-03-04 11:59:59.59601+00', '2026-03-04 11:59:59.59601+00', NULL, NULL, -2753326387781192700, NULL, NULL, NULL, -1602236188795680037, 'day2', -1, 2, '2026-03-02 00:00:00+00', '2026-03-02 00:00:00+00', NULL, NULL, '{-4678346831409756744,6938163244187141714}');
SELECT pg_catalog.setval('rentgen.dead_letter_id_seq', 1, true);
SELECT pg_catalog.setval('rentgen.inbox_id_seq', 1, false);
SELECT pg_catalog.setval('rentgen.incident_history_id_seq', 17, true);
SELECT pg_catalog.setval('rentgen.incident_id_seq', 3, true);
SELECT pg_catalog.setval('rentgen.recovery_id_seq', 3, true);
ALTER TABLE ONLY rentgen.access_day
    ADD CONSTRAINT access_day_pkey PRIMARY KEY (run_id, dataset_id, is_write, day);
ALTER TABLE ONLY rentgen.access_day_2026_03
    ADD CONSTRAINT access_day_2026_03_pkey PRIMARY KEY (run_id, dataset_id, is_write, day);
ALTER TABLE ONLY rentgen.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY rentgen.alias
    ADD CONSTRAINT alias_pkey PRIMARY KEY (dataset_id, other_id);
ALTER TABLE ONLY rentgen.current_facet
    ADD CONSTRAINT current_facet_pkey PRIMARY KEY (owner_id, kind);
ALTER TABLE ONLY rentgen.dataset
    ADD CONSTRAINT dataset_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rentgen.dead_letter
    ADD CONSTRAINT dead_letter_digest_key UNIQUE (digest);
ALTER TABLE ONLY rentgen.dead_letter
    ADD CONSTRAINT dead_letter_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rentgen.edge
    ADD CONSTRAINT edge_pkey PRIMARY KEY (dataset_id, is_write, job_id, declared);
ALTER TABLE ONLY rentgen.facet
    ADD CONSTRAINT facet_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rentgen.gap
    ADD CONSTRAINT gap_pkey PRIMARY KEY (source, reason);
ALTER TABLE ONLY rentgen.hold
    ADD CONSTRAINT hold_pkey PRIMARY KEY (dag_id, run_id, task_id, map_index);
ALTER TABLE ONLY rentgen.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rentgen.incident_history
    ADD CONSTRAINT incident_history_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rentgen.incident
    ADD CONSTRAINT incident_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rentgen.incident_plan
    ADD CONSTRAINT incident_plan_pkey PRIMARY KEY (incident_id);
ALTER TABLE ONLY rentgen.ingest_status
    ADD CONSTRAINT ingest_status_pkey PRIMARY KEY (source);
ALTER TABLE ONLY rentgen.job_parent
    ADD CONSTRAINT job_parent_pkey PRIMARY KEY (job_id, parent_job_id);
ALTER TABLE ONLY rentgen.job
    ADD CONSTRAINT job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rentgen.kafka_offset
    ADD CONSTRAINT kafka_offset_pkey PRIMARY KEY (source, cluster_id, partition);
ALTER TABLE ONLY rentgen.producer_token
    ADD CONSTRAINT producer_token_digest_key UNIQUE (digest);
ALTER TABLE ONLY rentgen.producer_token
    ADD CONSTRAINT producer_token_pkey PRIMARY KEY (name);
ALTER TABLE ONLY rentgen.raw_chunk
    ADD CONSTRAINT raw_chunk_pkey PRIMARY KEY (digest, day);
ALTER TABLE ONLY rentgen.raw_chunk_2026_03
    ADD CONSTRAINT raw_chunk_2026_03_pkey PRIMARY KEY (digest, day);
ALTER TABLE ONLY rentgen.recovery
    ADD CONSTRAINT recovery_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rentgen.recovery_step
    ADD CONSTRAINT recovery_step_pkey PRIMARY KEY (recovery_id, id);
ALTER TABLE ONLY rentgen.recovery_worker
    ADD CONSTRAINT recovery_worker_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY rentgen.retention
    ADD CONSTRAINT retention_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY rentgen.run_day
    ADD CONSTRAINT run_day_pkey PRIMARY KEY (run_id, day);
ALTER TABLE ONLY rentgen.run_day_2026_03
    ADD CONSTRAINT run_day_2026_03_pkey PRIMARY KEY (run_id, day);
CREATE INDEX access_day_by_dataset ON ONLY rentgen.access_day USING btree (dataset_id, is_write, day);
CREATE INDEX access_day_2026_03_dataset_id_is_write_day_idx ON rentgen.access_day_2026_03 USING btree (dataset_id, is_write, day);
CREATE INDEX access_day_failed_checks ON ONLY rentgen.access_day USING btree (day) WHERE (failed_checks > 0);
CREATE INDEX access_day_2026_03_day_idx ON rentgen.access_day_2026_03 USING btree (day) WHERE (failed_checks > 0);
CREATE INDEX confirmation_by_incident ON rentgen.confirmation USING btree (incident_id);
CREATE INDEX dataset_by_ending ON rentgen.dataset USING btree ("left"(reverse(lower(name)), 500) COLLATE "C");
CREATE INDEX dataset_by_start ON rentgen.dataset USING btree ("left"(name, 500) COLLATE "C");
CREATE INDEX edge_by_job ON rentgen.edge USING btree (job_id);
CREATE INDEX facet_of_task ON rentgen.facet USING btree (id) WHERE (kind = 'Task'::text);
CREATE INDEX incident_history_by_incident ON rentgen.incident_history USING btree (incident_id);
CREATE INDEX incident_history_untold ON rentgen.incident_history USING btree (id) WHERE (owners_to_tell IS NOT NULL);
CREATE INDEX job_by_dag ON rentgen.job USING btree (dag_id) WHERE (dag_id IS NOT NULL);
CREATE INDEX job_parent_by_parent ON rentgen.job_parent USING btree (parent_job_id);
CREATE INDEX raw_chunk_by_time ON ONLY rentgen.raw_chunk USING btree (last_at);
CREATE INDEX raw_chunk_2026_03_last_at_idx ON rentgen.raw_chunk_2026_03 USING btree (last_at);
CREATE INDEX recovery_by_incident ON rentgen.recovery USING btree (incident_id);
CREATE UNIQUE INDEX recovery_one_at_a_time ON rentgen.recovery USING btree (incident_id) WHERE (finished_at IS NULL);
CREATE INDEX recovery_step_attention ON rentgen.recovery_step USING btree (recovery_id) WHERE attention;
CREATE INDEX recovery_step_awaited ON rentgen.recovery_step USING btree (recovery_id) WHERE awaited;
CREATE UNIQUE INDEX recovery_step_claim ON rentgen.recovery_step USING btree (key) WHERE claimed;
CREATE INDEX run_day_by_dag_run ON ONLY rentgen.run_day USING btree (dag_run_key) WHERE (dag_run_key IS NOT NULL);
CREATE INDEX run_day_2026_03_dag_run_key_idx ON rentgen.run_day_2026_03 USING btree (dag_run_key) WHERE (dag_run_key IS NOT NULL);
CREATE INDEX run_day_by_job ON ONLY rentgen.run_day USING btree (job_id, day);
CREATE INDEX run_day_2026_03_job_id_day_idx ON rentgen.run_day_2026_03 USING btree (job_id, day);
CREATE INDEX run_day_unfinished ON ONLY rentgen.run_day USING btree (job_id) WHERE COALESCE((GREATEST(completed_at, failed_at, aborted_at) < last_at), true);
CREATE INDEX run_day_2026_03_job_id_idx ON rentgen.run_day_2026_03 USING btree (job_id) WHERE COALESCE((GREATEST(completed_at, failed_at, aborted_at) < last_at), true);
CREATE INDEX run_day_by_parent ON ONLY rentgen.run_day USING btree (parent_id) WHERE (parent_id IS NOT NULL);
CREATE INDEX run_day_2026_03_parent_id_idx ON rentgen.run_day_2026_03 USING btree (parent_id) WHERE (parent_id IS NOT NULL);
ALTER INDEX rentgen.access_day_by_dataset ATTACH PARTITION rentgen.access_day_2026_03_dataset_id_is_write_day_idx;
ALTER INDEX rentgen.access_day_failed_checks ATTACH PARTITION rentgen.access_day_2026_03_day_idx;
ALTER INDEX rentgen.access_day_pkey ATTACH PARTITION rentgen.access_day_2026_03_pkey;
ALTER INDEX rentgen.raw_chunk_by_time ATTACH PARTITION rentgen.raw_chunk_2026_03_last_at_idx;
ALTER INDEX rentgen.raw_chunk_pkey ATTACH PARTITION rentgen.raw_chunk_2026_03_pkey;
ALTER INDEX rentgen.run_day_by_dag_run ATTACH PARTITION rentgen.run_day_2026_03_dag_run_key_idx;
ALTER INDEX rentgen.run_day_by_job ATTACH PARTITION rentgen.run_day_2026_03_job_id_day_idx;
ALTER INDEX rentgen.run_day_unfinished ATTACH PARTITION rentgen.run_day_2026_03_job_id_idx;
ALTER INDEX rentgen.run_day_by_parent ATTACH PARTITION rentgen.run_day_2026_03_parent_id_idx;
ALTER INDEX rentgen.run_day_pkey ATTACH PARTITION rentgen.run_day_2026_03_pkey;
ALTER TABLE ONLY rentgen.confirmation
    ADD CONSTRAINT confirmation_incident_id_fkey FOREIGN KEY (incident_id) REFERENCES rentgen.incident(id) ON DELETE CASCADE;
ALTER TABLE ONLY rentgen.incident_history
    ADD CONSTRAINT incident_history_incident_id_fkey FOREIGN KEY (incident_id) REFERENCES rentgen.incident(id) ON DELETE CASCADE;
ALTER TABLE ONLY rentgen.incident_plan
    ADD CONSTRAINT incident_plan_incident_id_fkey FOREIGN KEY (incident_id) REFERENCES rentgen.incident(id) ON DELETE CASCADE;
ALTER TABLE ONLY rentgen.recovery
    ADD CONSTRAINT recovery_incident_id_fkey FOREIGN KEY (incident_id) REFERENCES rentgen.incident(id) ON DELETE CASCADE;
ALTER TABLE ONLY rentgen.recovery_step
    ADD CONSTRAINT recovery_step_recovery_id_fkey FOREIGN KEY (recovery_id) REFERENCES rentgen.recovery(id) ON DELETE CASCADE;
