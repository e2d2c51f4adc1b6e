"""A long page that holds many problems, as real handbooks have."""


def filler(topic, sentences=14):
    return " ".join(f"Note {at} on {topic} is kept for the record of the team." for at in range(sentences))


BROKER = f"""\
# Broker

**Contents**

- [Split brain](#split-brain)
- [Slow consumer](#slow-consumer)
- [Lost quorum](#lost-quorum)

> **Warning:** never stop two nodes at once.

## Split brain

Two nodes each think that they lead.

1. Fence the newer leader with `brokerctl fence`.
2. Rejoin it with `brokerctl rejoin`.

{filler("leaders")}

## Slow consumer

### Symptoms

The queue grows, and the log says `E_PREFETCH_STALLED`.

### Fix

<!-- Retired, this lost data:
1. Run walctl wipe.
-->
1. Raise the prefetch with `brokerctl prefetch 500`.
2. Add a worker with `brokerctl scale`.

{filler("consumers")}

## Lost quorum

### Symptoms

Writes are refused.

### Fix

1. Count the voters with `brokerctl voters`.
2. Force an election:

   ```sh
   brokerctl elect --quorum-override
   ```

{filler("voters")}

## Certificates

{filler("trust")}

When the TLS certificate has expired, renew it with `brokerctl renew`.

## Leaving

{filler("accounts")}

To give a subscriber a refund of their payment, run `brokerctl credit`.
"""
COMMANDS = ("fence", "rejoin", "prefetch", "scale", "voters", "elect", "renew", "credit")


def commands_in(text):
    return [each for each in COMMANDS if f"brokerctl {each}" in text]
