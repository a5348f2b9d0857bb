-- Credentials of producers that post events over HTTP. They allow nothing else.
CREATE TABLE rentgen.producer_token (
    name text PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,  -- SHA-256; the token is random, so a slow hash would add nothing
    created_at timestamptz NOT NULL DEFAULT now(),
    last_used_at timestamptz  -- to the hour, so that posting an event is not a write here too
);

-- Finds the tasks that trigger or wait for a DAG. Few facets are tasks, so ingest barely pays for it.
CREATE INDEX facet_of_task ON rentgen.facet (id) WHERE kind = 'Task';
