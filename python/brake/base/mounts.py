"""Whether a folder is on a network file system."""

import os
import re
import subprocess
import sys

_NETWORK = re.compile(
    r"nfs4?|cifs|smb3|smbfs|afpfs|webdav|afs|ceph|lustre|gpfs|beegfs|panfs"
    r"|fuse\.(sshfs|glusterfs|ceph-fuse|rclone|s3fs|gcsfuse|juicefs)"
)
_LINUX_TABLE = "/proc/self/mounts"


def network_file_system(path: str) -> str | None:
    """Its kind, such as `nfs4`. None for a local disk, or where the system does not say."""
    path = os.path.realpath(path)
    if sys.platform == "win32":
        return "SMB" if path.startswith("\\\\") else None
    try:
        mounts = _linux_mounts() if sys.platform == "linux" else _bsd_mounts()
    except OSError:
        return None
    above = [point for point in mounts if os.path.commonpath([point, path]) == point]
    kind = mounts[max(above, key=len)] if above else ""
    return kind if _NETWORK.fullmatch(kind) else None


def _linux_mounts() -> dict[str, str]:
    """Of two at one point, the later hides the earlier."""
    with open(_LINUX_TABLE, "rb") as table:
        rows = [os.fsdecode(line).split(" ") for line in table]
    return {
        re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point): kind
        for _, point, kind, *_ in rows
        if point.startswith("/")
    }


def _bsd_mounts() -> dict[str, str]:
    table = subprocess.run(["/sbin/mount"], capture_output=True, check=False).stdout
    return dict(re.findall(r" on (/.*) \((\w+)[,)]", os.fsdecode(table)))
