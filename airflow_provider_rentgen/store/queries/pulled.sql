-- name: declared_jobs
-- Those that were pulled, and have not been withdrawn.
SELECT namespace, name, kind FROM rentgen.job
WHERE namespace = %(namespace)s AND integration = 'RENTGEN'
  AND EXISTS (SELECT FROM rentgen.edge WHERE job_id = job.id AND declared)
ORDER BY name;
