-- name: create
INSERT INTO rentgen.producer_token (name, digest) VALUES (%(name)s, %(digest)s) ON CONFLICT (name) DO NOTHING

-- name: list
SELECT name, created_at, last_used_at FROM rentgen.producer_token ORDER BY name

-- name: revoke
DELETE FROM rentgen.producer_token WHERE name = %(name)s

-- name: use
WITH used AS (
    UPDATE rentgen.producer_token SET last_used_at = now()
    WHERE digest = %(digest)s AND coalesce(last_used_at < now() - interval '1 hour', true)
)
SELECT name FROM rentgen.producer_token WHERE digest = %(digest)s
