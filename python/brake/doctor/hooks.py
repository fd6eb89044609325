"""Every event has our hook, for every tool and as strict as the config."""

from collections.abc import Iterator

from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.events.timeouts import HOOK_TIMEOUTS
from brake.install.entries import matches_enough


def check(subject: Subject) -> Iterator[Finding]:
    again = f"Run {subject.init}."
    covered = {hook.event for hook in subject.hooks if matches_enough(hook.event, hook.matcher)}
    missing = [event for event in HOOK_TIMEOUTS if event not in covered]
    if not subject.hooks and subject.has_plugin:
        yield Finding("ok", "The brake plugin brings the hooks.")
    elif not subject.hooks:
        yield Finding(
            "fail", f"No settings file that loads in {subject.launch_dir} has brake's hooks.", again
        )
    elif missing:
        yield Finding("fail", f"Missing, or narrowed by a matcher: {', '.join(missing)}.", again)
    else:
        files = dict.fromkeys(hook.source.path for hook in subject.hooks)
        yield Finding("ok", f"All {len(HOOK_TIMEOUTS)} are in {' and '.join(files)}.")
    blocks = any(hook.entry.get("onFailure") == "block" for hook in subject.hooks)
    if subject.config.strict and subject.hooks and not blocks:
        message = "The config is strict, but a hook that fails to start would let the tool run."
        yield Finding("warn", message, "Run `brake init --strict`.")
