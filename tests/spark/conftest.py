import pytest

from tests.support.spark import own_jvm, spark_environment


@pytest.fixture(scope="module")
def spark_variables(tmp_path_factory):
    variables = spark_environment(tmp_path_factory.mktemp("spark-conf"))
    with pytest.MonkeyPatch.context() as patch, own_jvm():
        for name, value in variables.items():
            patch.setenv(name, value)
        yield variables


@pytest.fixture(scope="module")
def spark(spark_variables):
    """With the settings that pipelines run under, but no listener."""
    from pyspark.sql import SparkSession

    from airflow_provider_rentgen.pipelines.engine.session import DEFAULT_CONF, REQUIRED_CONF

    with SparkSession.builder.config(map=DEFAULT_CONF | REQUIRED_CONF).getOrCreate() as session:
        yield session
