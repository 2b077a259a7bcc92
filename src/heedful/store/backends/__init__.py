"""What differs between databases: locking, wake-up and telling that a host is alive."""
