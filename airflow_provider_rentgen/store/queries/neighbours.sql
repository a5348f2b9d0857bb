-- name: starting_with
-- By name, as a merge rule can give a folder a name that no event has used. The starts are numbered from 0.
SELECT start.position - 1, found.id, found.name
FROM unnest(%(namespaces)s::text[], %(names)s::text[]) WITH ORDINALITY AS start (namespace, name, position), LATERAL (
    SELECT id, name FROM rentgen.dataset
    WHERE left(name, 500) COLLATE "C" >= left(start.name, 499)
      AND left(name, 500) COLLATE "C" < left(start.name, 499) || chr(1114111)
      AND namespace = start.namespace AND starts_with(name, start.name)
    OFFSET 0
) AS found;

-- name: globs
SELECT id, namespace, name FROM rentgen.dataset WHERE name ~ '[*?[{]' AND namespace = ANY(%(namespaces)s::text[]);

-- name: with_part
SELECT id, namespace FROM rentgen.dataset WHERE strpos('.' || lower(name), %(part)s) > 0;

-- name: namesakes
-- Names that are one of the endings, or have it after a dot or a slash. Those two come just before '0'.
SELECT found.* FROM unnest(%(endings)s::text[]) AS ending, LATERAL (
    SELECT id, namespace, name FROM rentgen.dataset
    WHERE left(reverse(lower(name)), 500) COLLATE "C" >= left(reverse(lower(ending)), 499)
      AND left(reverse(lower(name)), 500) COLLATE "C" < left(reverse(lower(ending)), 499) || '0'
    OFFSET 0
) AS found;

-- name: with_namesakes
-- Datasets whose last part another has too. Of each pair of twins one is no path, so paths only count as that other.
SELECT id FROM (
    SELECT id, is_path, count(*) OVER (PARTITION BY split_part(translate(lower(name), '/', '.'), '.', -1)) AS namesakes
    FROM rentgen.dataset, LATERAL (SELECT split_part(namespace, ':', 1) = ANY(%(path_schemes)s::text[])) AS kind (is_path)
    WHERE NOT is_path OR EXISTS (SELECT FROM rentgen.alias WHERE dataset_id = id)
) AS named
WHERE namesakes > 1 AND NOT is_path;
