"""The file transfer engine: parcels move from one stage's output/ to the next one's do/."""

from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import Parcel
from channel.stages.base import Stage


class FileTransferEngine(Stage):
    def work(self) -> bool:
        moves = [
            (parcel, _next_stage(stage, parcel))
            for stage in ("collector", *self.home.subchannels(), "ldr")
            for parcel in parcels.waiting(self.home, self.home.trays(stage).output)
        ]
        if not moves:
            return False
        with Commit(self.home, self.name) as commit:
            for parcel, stage in moves:
                parcel.move(commit, self.home.trays(stage).do)
            self.finish(commit)
        self.tally["files moved"] += sum(len(parcel.items) for parcel, _ in moves)
        return True


def _next_stage(stage: str, parcel: Parcel) -> str:
    return {"collector": f"cme.{parcel.shard.number}", "ldr": "dldr"}.get(stage, "ldr")
