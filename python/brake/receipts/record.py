"""Keeping a session's one receipt up to date."""

import os
from contextlib import suppress

from brake._core import Ledger, Prices, dump_json
from brake.base import paths
from brake.base.files import read_object, write_atomic
from brake.base.repository import ignore_receipts
from brake.config.model import Config
from brake.config.trust import is_registered
from brake.receipts.build import build_receipt
from brake.receipts.store import project_folder, state_folder
from brake.state.session import RECEIPT_BEGUN, SessionState


def write_receipt(ledger: Ledger, prices: Prices, config: Config, session_id: str) -> str:
    """Returns its path. Raises OSError if neither the project nor the state folder takes it."""
    receipt = build_receipt(ledger, prices, config, session_id)
    text = dump_json(receipt, indent=True) + b"\n"
    ending = f"-{paths.safe_name(session_id)}.json"
    state = SessionState(ledger, session_id)
    # Parallel agents agree on the name, so that they do not each start a file.
    if not (begun := state.get(RECEIPT_BEGUN)):
        with ledger.transaction():
            begun = state.get(RECEIPT_BEGUN) or str(receipt["written_at"])
            state.set(RECEIPT_BEGUN, begun)
    name = begun.replace("-", "").replace(":", "") + ending
    root = config.root
    with suppress(OSError):
        if _is_installed_in(root) and (folder := project_folder(root)) and ignore_receipts(root):
            return _write(folder, name, ending, text)
    return _write(state_folder(root), name, ending, text)


def _is_installed_in(root: str) -> bool:
    """Whether `init` was run for this project, here or before it was moved."""
    install_id = read_object(os.path.join(root, ".brake", "install.json")).get("scope_id")
    entry = paths.state("installs", f"{paths.safe_name(str(install_id))}.json")
    return os.path.exists(entry) or is_registered(root)


def _write(folder: str, name: str, ending: str, text: bytes) -> str:
    present = os.listdir(folder) if os.path.isdir(folder) else []
    earlier = [file for file in present if len(file) == len(name) and file.endswith(ending)]
    path = os.path.join(folder, max(earlier, default=name))
    if os.path.islink(path):
        raise PermissionError(f"{path} is a link, which brake did not make")
    write_atomic(path, text, durable=False)
    return path
