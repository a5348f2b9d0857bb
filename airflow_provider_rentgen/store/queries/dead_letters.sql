-- name: add
INSERT INTO rentgen.dead_letter (digest, source, position, reason, body)
SELECT * FROM unnest(%(digests)s::bytea[], %(sources)s::text[], %(positions)s::text[], %(reasons)s::text[], %(bodies)s::bytea[])
ON CONFLICT (digest) DO NOTHING;

-- name: count
SELECT count(*) FROM rentgen.dead_letter;

-- name: newest
SELECT id, source, position, reason, rejected_at FROM rentgen.dead_letter ORDER BY id DESC LIMIT %(limit)s;

-- name: ids
SELECT id FROM rentgen.dead_letter ORDER BY id;

-- name: body
SELECT body FROM rentgen.dead_letter WHERE id = %(id)s;

-- name: remove
DELETE FROM rentgen.dead_letter WHERE id = ANY(%(ids)s::bigint[]);
