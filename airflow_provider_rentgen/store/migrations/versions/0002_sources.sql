-- How far each Kafka partition has been read. next_offset moves in the transaction that stores the events.
CREATE TABLE rentgen.kafka_offset (
    source text,
    cluster_id text,
    partition integer,
    topic_id text NOT NULL,  -- changes when the topic is deleted and made again
    next_offset bigint NOT NULL,
    last_message_at timestamptz,  -- Kafka's time for the message before next_offset: where a gap would begin
    end_offset bigint NOT NULL,  -- as of read_at
    read_at timestamptz NOT NULL,
    PRIMARY KEY (source, cluster_id, partition)
);

-- Rows live for a minute or so. Vacuum keeps up with them only if it does not wait for a share of the table.
ALTER TABLE rentgen.inbox SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
