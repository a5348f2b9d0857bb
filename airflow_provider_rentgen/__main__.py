import sys

from airflow_provider_rentgen.cli.main import main

sys.exit(main())
