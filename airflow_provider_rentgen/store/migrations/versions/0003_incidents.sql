CREATE TABLE rentgen.incident (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    title text NOT NULL,
    status text NOT NULL DEFAULT 'open',
    datasets text[] NOT NULL,
    columns text[] NOT NULL,
    slice text,
    since timestamptz NOT NULL,
    until timestamptz,
    rerun_writers boolean NOT NULL,
    notes text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE rentgen.incident_history (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    incident_id bigint NOT NULL REFERENCES rentgen.incident ON DELETE CASCADE,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor text NOT NULL,
    action text NOT NULL,
    text text NOT NULL,
    -- Steps stand apart from the text, so that each reader is shown only those of DAGs that they may read.
    step_keys text[] NOT NULL,
    step_labels text[] NOT NULL,
    owners_to_tell text[]  -- NULL once the notifiers have been called, or when there is nothing to tell
);
CREATE INDEX incident_history_by_incident ON rentgen.incident_history (incident_id);
CREATE INDEX incident_history_untold ON rentgen.incident_history (id) WHERE owners_to_tell IS NOT NULL;

-- What people have said about steps. It goes into every later plan of the incident.
CREATE TABLE rentgen.confirmation (
    incident_id bigint NOT NULL REFERENCES rentgen.incident ON DELETE CASCADE,
    step_key text NOT NULL,
    kind text NOT NULL,
    at timestamptz NOT NULL
);
CREATE INDEX confirmation_by_incident ON rentgen.confirmation (incident_id);

-- The newest plan of each incident, for sensors and tabs, which ask far more often than it changes.
CREATE TABLE rentgen.incident_plan (
    incident_id bigint PRIMARY KEY REFERENCES rentgen.incident ON DELETE CASCADE,
    incident_updated_at timestamptz NOT NULL,
    made_at timestamptz NOT NULL,
    plan bytea NOT NULL  -- JSON, compressed with zstd
);

CREATE TABLE rentgen.recovery (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    incident_id bigint NOT NULL REFERENCES rentgen.incident ON DELETE CASCADE,
    state text NOT NULL DEFAULT 'starting',
    approved_by text NOT NULL,
    approved_at timestamptz NOT NULL DEFAULT now(),
    concurrency integer NOT NULL,
    latest_version boolean NOT NULL,
    plan bytea NOT NULL,  -- as approved; it never changes
    started_at timestamptz,
    steps_ended_at timestamptz,
    finished_at timestamptz,
    check_at timestamptz NOT NULL DEFAULT now(),  -- when a starting or proving recovery is next looked at
    check_problem text,
    proof text  -- JSON
);
CREATE INDEX recovery_by_incident ON rentgen.recovery (incident_id);
CREATE UNIQUE INDEX recovery_one_at_a_time ON rentgen.recovery (incident_id) WHERE finished_at IS NULL;

-- recovery/progress.py describes the columns.
CREATE TABLE rentgen.recovery_step (
    recovery_id bigint REFERENCES rentgen.recovery ON DELETE CASCADE,
    id integer,
    key text NOT NULL,
    revision integer NOT NULL DEFAULT 0,
    state text NOT NULL,
    claimed boolean NOT NULL DEFAULT false,
    awaited boolean NOT NULL DEFAULT false,
    attention boolean NOT NULL DEFAULT false,
    body text NOT NULL,  -- JSON
    PRIMARY KEY (recovery_id, id)
);
-- Two recoveries never clear the same instance at once.
CREATE UNIQUE INDEX recovery_step_claim ON rentgen.recovery_step (key) WHERE claimed;
CREATE INDEX recovery_step_awaited ON rentgen.recovery_step (recovery_id) WHERE awaited;
CREATE INDEX recovery_step_attention ON rentgen.recovery_step (recovery_id) WHERE attention;

CREATE TABLE rentgen.recovery_worker (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    seen_at timestamptz NOT NULL,
    problem text
);

-- Sensors that are holding their DAG runs.
CREATE TABLE rentgen.hold (
    dag_id text,
    run_id text,
    task_id text,
    map_index integer,
    seen_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (dag_id, run_id, task_id, map_index)
);
