"""What ends or forgets records of several kinds at once."""
