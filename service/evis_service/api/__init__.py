"""HTTP: the application, who may call it, and every route."""
