"""What `Memory("http://…")` does with a verb: send it to a server and read the reply."""
