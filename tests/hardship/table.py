"""A line for each command. In it, @name is a path, and <name is what a world wrote in that file."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from hardship import worlds
from hardship.worlds import ORIGIN, PRECIOUS, TOTP_SECRET

SERVING = "Ctrl-C stops it"

NOT_TRIED = {
    "larch password get": "another name for `larch password code`",
    "larch fido2 sign": "another name for `larch fido2 code`",
}


@dataclass(frozen=True)
class Row:
    world: type
    line: str
    typed: str = ""  # its words are the lines of standard input
    done: str = ""  # the refusal that shows that an earlier try took effect
    then: Callable = lambda world: True  # what is true once it has taken effect
    refuses: str = ""  # the spellings of paths that it cannot use, and must say so
    ready: str = ""  # what a server says once it is up
    before: str = ""  # a command that prepares for it
    beside: "Row | None" = None  # a server that runs meanwhile, and whose output is <beside
    spared: dict = field(default_factory=dict)  # hardships that do not apply, each with a reason
    note: str = ""  # what sets it apart from another row of its command

    @property
    def name(self):
        words = shlex.split(self.line)
        return " ".join(words[: next(i for i, w in enumerate([*words, "-"]) if w[0] in "-@<")])


def holds(name, contents=None):
    def then(world):
        found = world(name).read_bytes()
        return found == contents if contents else found

    return then


def has(name, part):
    return lambda world: (world(name) / part).stat().st_size


bare, fleet, files, logins, keys, tenants = (
    partial(Row, world)
    for world in (
        worlds.World,
        worlds.Fleet,
        worlds.Files,
        worlds.Logins,
        worlds.Keys,
        worlds.Tenants,
    )
)


def bob(command, rest="", typed="pw", world=worlds.Keys, **more):
    return Row(world, f"cks {command} @store --user bob {rest}", typed, **more)


def tenant(command, rest="", **more):
    return tenants(f"scaletrust {command} @service --tenant @tenant {rest}", **more)


_OUT = {"done": "exists", "then": holds("out")}
_TINY = "--hsms 8 --cluster 4 --slots 64"
_MOUNT = files("holepunch mount @store @point", "pw", ready="Mounted")
_KEY_SERVER = keys("cks serve @store --port 0", ready=SERVING)
_COLUMN = "@database --name aes --table t --column"
_GPG = "--homedir @gpg --uid 'Bob <bob@example.org>'"
_DEAD = "it has no such key|no key|unknown key"

ROWS = [
    bare("doctor"),
    bare("bench -- solokey"),
    bare("notebooks @out --solutions", then=has("out", "README.md")),
    bare("reproduce --out @out -- safetypin/table2", then=has("out", "index.html")),
    bare("sweep @grid.toml --out @out --workers 1", then=has("out", "results.csv")),
    bare("device list"),
    bare("device emulate", ready="an emulated key"),
    bare("device vectors --out @out", **_OUT),
    bare("device difftest --commands 10 --junit @out --force -- host", then=holds("out")),
    bare("device bench --out @out -- host", **_OUT),
    # SafetyPin
    bare(f"safetypin init @new {_TINY}", done="already holds", then=has("new", "roster")),
    bare("safetypin auditor-key @new", then=has("new", "auditor.key")),
    bare("safetypin attack --pins 10 --trials 1 -- one-hsm"),
    bare("safetypin plan --design paper"),
    bare(
        "safetypin simulate --set hsms=100 --set recoveries_per_year=1e7 --set duration=1h "
        "--engine reference --timeline @out",
        **_OUT,
    ),
    fleet(
        "safetypin backup @fleet @large --user ann",
        "1",
        then=lambda world: not world.recovers("ann", "1", "large"),
    ),
    fleet(
        "safetypin recover @fleet --user ann --out @out",
        "1",
        done="already exists",
        then=holds("out", PRECIOUS),
    ),
    fleet(
        "safetypin change-pin @fleet --user ann",
        "1 2",
        done="wrong PIN",
        then=lambda world: not world.recovers("ann", "2"),
    ),
    fleet("safetypin delete @fleet --user ann", "1", done="unknown user"),
    fleet("safetypin status @fleet"),
    fleet("safetypin audit @fleet --sign-as @auditor"),
    fleet("safetypin rotate @fleet"),
    fleet("safetypin collect @fleet"),
    fleet("safetypin join @fleet"),
    fleet("safetypin leave @fleet 3 --force", done="has left|not in the fleet"),
    fleet("safetypin release @fleet --yes"),
    fleet("safetypin serve @fleet --port 0", ready=SERVING),
    fleet("safetypin token @fleet --user ann --replace"),
    # Holepunch
    *(
        Row(
            world,
            f"holepunch init @new --anchor-dir @new-anchor --anchor {world.anchor}",
            "pw",
            done="already holds",
            then=has("new", "holepunch.json"),
            refuses=" ".join(spelling for spelling, _ in world.plain),
            note=world.anchor,
        )
        for world in (worlds.Files, worlds.FilesOnSwtpm, worlds.FilesOnSofthsm)
    ),
    *(
        Row(
            world,
            "holepunch change-password @store",
            "pw new",
            done="wrong password",
            note=world.anchor,
        )
        for world in (worlds.Files, worlds.FilesOnSwtpm, worlds.FilesOnSofthsm)
    ),
    _MOUNT,
    files(
        "holepunch unmount @point",
        beside=_MOUNT,
        done="neither a mounted",
        spared={"read-only": "the read-only view would hide the mount"},
    ),
    files("holepunch status @store"),
    files("holepunch sync @store --end-grace", "pw"),
    files("holepunch undelete @store gone", "pw", done="grace|exists"),
    files("holepunch fsck @store --repair", "pw"),
    files("holepunch release @store --yes"),
    files("holepunch forensics @store --out @out", "pw", then=has("out", "live/kept")),
    bare("holepunch crash-test --cut unlink:3:torn"),
    # Larch
    bare(
        "larch enroll @new --log @new-log --presignatures 4",
        done="already exists",
        then=has("new", "larch-vault"),
        refuses="bytes",
    ),
    bare("larch serve @new --port 0", ready=SERVING),
    logins("larch accounts @vault"),
    logins("larch audit @vault --changes"),
    logins("larch status @vault"),
    logins("larch replenish @vault --count 200"),
    logins("larch dismiss @vault"),
    logins("larch object @vault <proposal", done="no proposal"),
    logins("larch policy @vault --logins-per-day 100"),
    logins("larch migrate @vault @new", done="not a Larch vault", then=has("new", "larch-vault")),
    logins("larch refresh @vault"),
    logins("larch relocate @vault @log @log"),
    logins("larch resync @vault"),
    logins(
        "larch browser @vault --profile @new",
        refuses="bytes",
        then=has("new", "pinfold-larch/host"),
    ),
    logins("larch totp add @vault bank", TOTP_SECRET, done="already"),
    logins("larch totp code @vault site"),
    logins("larch totp prepare @vault"),
    logins("larch password add @vault bank", "secret", done="already"),
    logins("larch password code @vault site"),
    logins(
        "larch fido2 add @vault bank --origin https://example.org --options @create.json",
        done="already",
    ),
    logins(f"larch fido2 code @vault site --origin {ORIGIN} --options @get.json"),
    *(
        logins(f"larch {method} remove @vault site --yes", done=f"(no|unknown) {method} account")
        for method in ("totp", "password", "fido2")
    ),
    logins("larch device list @vault"),
    logins("larch device add @vault @new", done="already exists", then=has("new", "larch-vault")),
    logins("larch device revoke @vault spare", done="unknown device"),
    Row(worlds.BackedUpLogins, "larch backup @vault --safetypin @fleet --user ann", "1"),
    Row(
        worlds.BackedUpLogins,
        "larch restore @new --safetypin @fleet --user ann",
        "1",
        done="already exists",
        then=has("new", "larch-vault"),
    ),
    # The key store
    bare(
        "cks init @new --anchor-dir @new-anchor",
        done="already holds",
        then=has("new", "cks.json"),
        refuses="bytes",
    ),
    bare("cks serve-time @out --port 0", ready=SERVING, then=holds("out")),
    _KEY_SERVER,
    keys("cks identity @store"),
    keys("cks page <beside --out @out", beside=_KEY_SERVER, **_OUT),
    keys("cks verify-lock @proof --challenge challenge --fingerprint <fingerprint"),
    keys("cks create-user @store --user cy", "pw reset", done="taken|exists|already"),
    bob("status"),
    bob("reset-password", typed="reset new"),
    bob("add-password", "laptop", "pw new", done="already"),
    bob("remove-password", "phone", done="no password|no such"),
    bob("second-factor", "--off"),
    bob("gen-key", "--label new", done="already"),
    bob("import-key", "@key.pem --label new", done="already"),
    bob("keys"),
    bob("public-key", "--key k"),
    bob("sign", "@file --key k --out @out", **_OUT),
    bob("decrypt", "@peer --key k --out @out", **_OUT),
    bob("set-policy", "--key k --uses 9"),
    bob("rename-key", "--key k --label new", done=_DEAD),
    bob("delete-key", "--key k --yes", done=_DEAD),
    bob("delegate", "--key k --to ann --uses 3"),
    bob("undelegate", "--key k --from ann", done="not delegated"),
    bob("create-group", "club", done="taken|exists|already"),
    bob("add-members", "team ann --admin"),
    bob("remove-members", "team ann", done="not a member|not in"),
    bob("audit"),
    bob("lock", "--key k --until 2099-01-01 --yes", done="locked"),
    bob("prove-lock", "--key locked --challenge new --out @out", **_OUT),
    bob(
        "migrate",
        "--to @other --to-fingerprint <fingerprint",
        "pw reset pw",
        worlds.TwoKeyStores,
    ),
    bob("gpg-setup", _GPG, world=worlds.GnuPG, then=has("gpg", "pinfold-cks/scdaemon")),
    Row(
        worlds.GnuPG,
        "cks gpg-remove --homedir @gpg",
        "pw",
        before="cks gpg-setup @store --user bob --homedir @gpg",
        then=lambda world: not (world("gpg") / "pinfold-cks").exists(),
    ),
    # ScaleTrust
    tenants(
        "scaletrust init @new",
        done="already holds",
        then=has("new", "scaletrust.json"),
        refuses="breaks",
    ),
    tenants("scaletrust identity @service"),
    tenants("scaletrust serve @service --port 0", ready=SERVING),
    tenants("scaletrust log @service"),
    tenants("scaletrust attack --against plain -- key-theft"),
    tenants("scaletrust create-vhsm @service --tenant @out", **_OUT),
    tenant("gen-key", "--name new", done="already"),
    tenant("keys"),
    tenant("public-key", "--name p256"),
    tenant("wrap", "--name aes --key p256 --out @out", **_OUT),
    tenant("unwrap", "@wrapped --name aes --key new", done="already"),
    tenant("delete-key", "--name p256 --yes", done=_DEAD),
    tenant("audit"),
    tenant("encrypt", "@file --name aes --out @out", **_OUT),
    tenant("decrypt", "@sealed --name aes --out @out", done="exists", then=holds("out", PRECIOUS)),
    tenant("data-key", "--name aes --out @out", **_OUT),
    tenant("sign", "@file --name p256 --out @out", **_OUT),
    tenant("verify", "@file --name p256 --signature @signature"),
    tenant("keyless", "--name p256 --port 0 --save-certificate @out --force", ready=SERVING),
    tenant("token", "@claims --name p256"),
    tenant("encrypt-column", f"{_COLUMN} a", refuses="long"),
    tenant(
        "read-column",
        f"{_COLUMN} b",
        before=f"scaletrust encrypt-column @service --tenant @tenant {_COLUMN} b",
        spared={"long": "no column can be encrypted there first"},
    ),
]
