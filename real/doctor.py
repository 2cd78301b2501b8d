"""Check each device of a cell, and say what to fix."""

from dataclasses import dataclass
from pathlib import Path

from assets.errors import InputError
from sim.runs.command import run_command


@dataclass(frozen=True, kw_only=True)
class DoctorConfig:
    """Check each device of a cell, and say what to fix. Nothing moves."""

    cell: str | None = None
    """The cell file."""
    names: tuple[str, ...] = ()
    """The devices to check. Default: all."""
    seconds: float = 2.0
    """How long each is listened to."""
    emulate: bool = False
    """Check emulators in their place."""
    out: Path = Path("runs/doctor")
    """The run folder."""
    seed: int = 0
    """No check is random."""

    def __post_init__(self) -> None:
        if not 0.2 <= self.seconds <= 3600:
            raise InputError(f"seconds must be from 0.2 to 3600, got {self.seconds}.")


def doctor(config: DoctorConfig) -> None:
    # Imported here, so that --help is quick.
    from real.checkups import Clinic
    from real.session import choose_cell, connections
    from sim.runs.folder import RunFolder
    from sim.runs.report import Gallery, Table

    cell = choose_cell(config.cell, config.emulate)
    if unknown := [name for name in config.names if name not in cell.devices]:
        raise InputError(f"No device {unknown[0]!r}. Choose from: {', '.join(cell.devices)}.")
    with (
        RunFolder.open(config.out, config, may_differ=list(vars(config))) as run,
        connections(cell, config.emulate) as connected,
    ):
        clinic, rows, results = Clinic(*connected, config.emulate), [], {}
        for name, checkup in clinic.examine(config.names or tuple(cell.devices), config.seconds):
            print(f"{'FIX' if checkup.problems else 'ok':4}{name}: {'; '.join(checkup.facts)}")
            for problem in checkup.problems:
                print(f"      {problem}", flush=True)
            rows.append((name, "; ".join(checkup.facts), " ".join(checkup.problems) or None))
            results[name] = {"facts": checkup.facts, "problems": checkup.problems}
        run.write_summary({"emulated": config.emulate, "checks": results})
        blocks = [Table("Checks", ("Device", "Found", "To fix"), rows)]
        gallery = [Gallery("Cameras", clinic.pictures)] if clinic.pictures else []
        subtitle = "On emulators" if config.emulate else ""
        print("Report:", run.write_report(cell.path.name, [*blocks, *gallery], subtitle=subtitle))
    if ailing := [name for name, result in results.items() if result["problems"]]:
        raise InputError(f"Something is to be fixed in: {', '.join(ailing)}.")


if __name__ == "__main__":
    run_command(DoctorConfig, doctor)
