"""The hub swarm as a Mesa user would write it. It collects no data as it goes, which favours Mesa."""

import math

import mesa

from tracker.sim.hub_swarm.parameters import STATES

HUB = 0j


class Member(mesa.Agent):
    def __init__(self, model, state, site, x, y, heading):
        super().__init__(model)
        self.state, self.site, self.place, self.heading = (
            STATES[int(state)],
            int(site),
            complex(x, y),
            heading,
        )

    def step(self):
        self.state = getattr(self, self.state)() or self.state
        if self.state == "travel_site":
            self.head_for(self.model.sites[self.site])
        elif self.state.startswith("travel_hub"):
            self.head_for(HUB)
        elif self.state == "explore" and self.site_here() is None:
            roll = self.random.random()
            self.heading += math.pi / 30 * (1 if roll < 0.45 else -1 if roll < 0.9 else 0)
            self.place += self.model.rules["speed"] * complex(math.cos(self.heading), math.sin(self.heading))

    def is_at(self, place):
        return abs(place - self.place) < self.model.reach

    def head_for(self, place):
        if not self.is_at(place):
            self.place += self.model.rules["speed"] * (place - self.place) / abs(place - self.place)

    def site_here(self):
        return next((site for site, place in enumerate(self.model.sites) if self.is_at(place)), None)

    # One method for each state, which returns the next one if it changes.

    def observe(self):
        rules, recruiters = self.model.rules, self.model.recruiters
        if recruiters and self.random.random() < rules["p_recruit"]:
            self.site = self.random.choice(recruiters)
            return "travel_site"
        if self.random.random() < rules["p_explore"]:
            self.heading = self.random.uniform(0, math.tau)
            return "explore"

    def explore(self):
        rules, site = self.model.rules, self.site_here()
        if site is not None and self.random.random() < rules["site_qualities"][site]:
            self.site = site
            return "assess"
        if self.random.random() < rules["p_return"] and not self.is_at(HUB):
            return "travel_hub_observe"

    def assess(self):
        if self.random.random() < self.model.rules["p_assessed"]:
            return "travel_hub_recruit"

    def recruit(self):
        quality = self.model.rules["site_qualities"][self.site]
        if self.random.random() > self.model.rules["p_persist"] * 2 / (2 + math.exp(-7 * quality)):
            self.model.recruiters.remove(self.site)
            return "travel_site" if self.random.random() < math.sqrt(quality) else "observe"

    def travel_site(self):
        if self.is_at(self.model.sites[self.site]):
            return "assess"

    def travel_hub_recruit(self):
        if self.is_at(HUB):
            self.model.recruiters.append(self.site)
            return "recruit"

    def travel_hub_observe(self):
        if self.is_at(HUB):
            return "observe"


class Swarm(mesa.Model):
    def __init__(self, rules, start, rng=None):
        super().__init__(rng=rng)
        self.rules, self.reach = rules, rules["radius"] - 0.0001
        angles = [
            math.tau * site / len(rules["site_qualities"]) for site in range(len(rules["site_qualities"]))
        ]
        self.sites = [rules["site_distance"] * complex(math.cos(each), math.sin(each)) for each in angles]
        members = [Member(self, *row) for row in start.reshape(-1, 5).tolist()]
        self.recruiters = [each.site for each in members if each.state == "recruit"]  # their sites

    def step(self):
        self.agents.do("step")
        most = max(map(self.recruiters.count, range(len(self.sites))))
        self.running = (
            most <= self.rules["quorum"] * len(self.agents) and self.steps < self.rules["max_steps"]
        )


def run(rules, start, seed):
    """The steps that it takes."""
    model = Swarm(rules, start, seed)
    model.run_model()
    return model.steps
