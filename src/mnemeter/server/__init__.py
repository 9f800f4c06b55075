"""The service: HTTP and gRPC in front of a `Memory`. Translation only."""
