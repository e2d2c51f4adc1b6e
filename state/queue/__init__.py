"""What runs the inbox, in one process or across replicas."""
