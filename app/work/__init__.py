"""Work that must survive a crash: it is stored before the ack, run until it is finished, and posted once."""
