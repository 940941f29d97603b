"""Read tables as people save them. Importing this loads polars, which `import evis` does not."""
