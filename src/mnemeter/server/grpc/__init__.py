"""Membrane's gRPC protocol, translated to the public verbs. It needs the `grpc` extra."""
