"""What waits for a person: proposals, previews and held calls, their cards, and the clicks that decide or undo them."""
