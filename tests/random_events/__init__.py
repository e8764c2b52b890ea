"""Random events against the real bot, judged by a plain model of its promises.

    model.py        what must be stored, what must be gone, and who may hear what
    simulation.py   the events, and the checks after them
    process.py      the bot, in a process that can be killed

`python -m benchmarks.random_events` makes a long run, or repeats one seed.
"""
