-- name: datasets_with_aliases
-- Each given id beside every name that its aliases reach.
WITH RECURSIVE reached (asked_id, id) AS (
    SELECT id, id FROM unnest(%(ids)s::bigint[]) AS id
    UNION
    SELECT asked_id, other_id FROM reached, LATERAL (
        SELECT other_id FROM rentgen.alias WHERE dataset_id = reached.id OFFSET 0
    ) AS alias
)
SELECT reached.asked_id, dataset.*
FROM reached, LATERAL (SELECT id, namespace, name FROM rentgen.dataset WHERE id = reached.id LIMIT 1) AS dataset;

-- name: datasets_by_ending
SELECT id, namespace, name FROM rentgen.dataset
WHERE left(reverse(lower(name)), 500) COLLATE "C" >= left(reverse(lower(%(ending)s)), 400)
  AND left(reverse(lower(name)), 500) COLLATE "C" < left(reverse(lower(%(ending)s)), 400) || chr(1114111);

-- name: names_to_suggest
-- Names that share the start or the end of the word, the most recently used first.
SELECT namespace, name FROM rentgen.dataset
ORDER BY (strpos(lower(name), %(start)s) > 0)::int + (strpos(lower(name), %(end)s) > 0)::int DESC, last_month DESC, name
LIMIT 2000;

-- name: jobs
SELECT id, namespace, name, kind, integration, dag_id, task_id FROM rentgen.job WHERE id = ANY(%(ids)s::bigint[]);

-- name: facets
SELECT id, kind, body FROM rentgen.facet WHERE id = ANY(%(ids)s::bigint[]);

-- name: current_facets
SELECT owner_id, id, facet.kind, body FROM rentgen.current_facet JOIN rentgen.facet ON id = facet_id
WHERE owner_id = ANY(%(ids)s::bigint[]) ORDER BY seen_at;

-- name: prepared_statements
SET LOCAL plan_cache_mode = force_generic_plan;
SELECT name FROM pg_prepared_statements;
