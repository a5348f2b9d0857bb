-- name: datasets_below
-- By name, as a merge rule can give a folder a name that no event has used. Folders are numbered from 1.
SELECT folder.position, below.id
FROM unnest(%(namespaces)s::text[], %(names)s::text[]) WITH ORDINALITY AS folder (namespace, name, position), LATERAL (
    SELECT id FROM rentgen.dataset
    WHERE left(name, 500) COLLATE "C" >= left(folder.name, 499) || '/'
      AND left(name, 500) COLLATE "C" < left(folder.name, 499) || '0'  -- the character after the slash
      AND namespace = folder.namespace
    OFFSET 0
) AS below;
