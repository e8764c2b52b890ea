"""Random events against the real bot, judged by a plain model of its promises.

    model.py        what must be stored, what must be gone, and who may hear what
    events.py       what may happen
    checks.py       the bot's answers and files, compared with the model
    world.py        the record of a run
    simulation.py   a run
    process.py      the bot, in a process that can be killed

`python -m benchmarks.random_events` makes a long run, or repeats one seed.
"""
