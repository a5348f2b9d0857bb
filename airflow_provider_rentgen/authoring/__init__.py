"""What DAG authors use. Import it from the package's root. Nothing here does I/O while a DAG file is parsed."""
