"""A Mesa model, as it would be without tracker. Its model reporters are the outputs.

tracker sweep rumour --model examples/mesa_model.py:Rumour --steps 50 --vary boredom=0.02:1:log
"""

import mesa


class Person(mesa.Agent):
    heard = telling = False

    def step(self):
        if self.telling:
            listener = self.random.choice(self.model.everyone)
            if not listener.heard:
                listener.heard = listener.telling = True
            self.telling = self.random.random() > self.model.boredom


class Rumour(mesa.Model):
    """A rumour spreads until all who tell it are bored."""

    def __init__(self, people=200, boredom=0.3, rng=None):
        super().__init__(rng=rng)
        self.boredom = boredom
        self.everyone = [Person(self) for _ in range(people)]
        self.everyone[0].heard = self.everyone[0].telling = True
        self.datacollector = mesa.DataCollector(model_reporters={"heard": self.share_heard})

    def share_heard(self):
        return sum(person.heard for person in self.everyone) / len(self.everyone)

    def step(self):
        self.agents.shuffle_do("step")
        self.running = any(person.telling for person in self.everyone)
        self.datacollector.collect(self)
