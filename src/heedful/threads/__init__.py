"""What a person still has open. Pure: records in, state out."""
