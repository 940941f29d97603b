"""The wire models, shared by the service and the client."""
