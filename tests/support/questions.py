"""A person at a terminal, who answers brake's questions through the mod's protocol."""

from support.transcripts import MODEL


class Person:
    def __init__(self, claude, main):
        self.claude, self.main, self.mod = claude, main, claude.load_mod(main)

    def start(self, agent_id):
        agent = self.main.subagent(agent_id)
        self.claude.hook("SubagentStart", agent)
        return agent

    def request(self, agent=None, model=MODEL, **fields):
        return self.mod.ask("ModRequest", agent or self.main, model=model, **fields)

    def goes_on(self, agent=None):
        return not self.request(agent).keys() & {"wait", "refusal"}

    def question(self, agent=None):
        return self.request(agent)["question"]

    def offered(self, agent=None):
        return {each["key"]: each["choice"]["action"] for each in self.question(agent)["options"]}

    def option(self, action, agent=None):
        [found] = [o for o in self.question(agent)["options"] if o["choice"]["action"] == action]
        return found

    def answer(self, action, agent=None, **fields):
        choice = self.option(action, agent)["choice"]
        self.mod.ask("ModChoice", agent or self.main, choice=choice, **fields)
