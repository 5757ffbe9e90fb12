"""A folder with a truth, two releases and a jobs file."""

from fastscore.results.history import read_history

TRUTH = "area,month,a,b\nx,1,70123,30\nx,2,50,50\ny,1,10,90\n"
CLOSE = "area,month,a,b\nx,1,70123,30\nx,2,50,50\ny,1,12,88\n"
FAR = "area,month,a,b\nx,1,70123,30\nx,2,50,50\ny,1,90,10\n"  # As long as CLOSE.
DEFAULTS = '[defaults]\ntruth = "truth.csv"\nmap = "area"\ntime = "month"\n'


def job(name="one", release="close.csv", more=""):
    return f'[[job]]\nname = "{name}"\nrelease = "{release}"\n{more}\n'


def write_jobs(folder, *jobs, name="jobs"):
    for file, text in {"truth.csv": TRUTH, "close.csv": CLOSE, "far.csv": FAR}.items():
        if not (folder / file).exists():
            (folder / file).write_text(text)
    (path := folder / f"{name}.toml").write_text(DEFAULTS + "".join(jobs or [job()]), encoding="utf-8")
    return path


def history_of(folder):
    return read_history(folder / "jobs-history")
