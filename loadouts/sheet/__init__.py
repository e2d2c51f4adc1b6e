"""The agents sheet: each agent's backend, model, effort and skills, chosen in the terminal."""
