"""Who may talk to the bot, who may approve, and which scopes each person reaches."""
