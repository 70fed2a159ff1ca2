"""The guests that there are."""
from dataclasses import dataclass

RELEASE = "bookworm"  # Of every guest's libraries and programs.


@dataclass(frozen=True)
class Architecture:
    debian: str
    gnu: str
    console: str
    accelerator: str = "tcg"

    @property
    def triplet(self) -> str:
        return f"{self.gnu}-linux-gnu"


# While one emulated x86 CPU patches the kernel's code, as it does for any tracepoint, QEMU 7.2 may
# let another thread run a breakpoint that is long gone. A newer kernel dies of that, and an older
# one tries the instruction again for ever. So the CPUs take turns in one thread.
X86 = Architecture("amd64", "x86_64", "ttyS0", "tcg,thread=single")
ARM = Architecture("arm64", "aarch64", "ttyAMA0")


@dataclass(frozen=True)
class Guest:
    name: str
    architecture: Architecture
    kernel: str  # Debian's package that depends on the newest build of it.
    machine: str  # QEMU's options.
    cases: str = "guest or guest_only and not (instructions or many_cpus)"  # For pytest -m.
    kernel_release: str = RELEASE


# With kvm-amd, this CPU gives the guest a /dev/kvm. Five-level paging would only slow it down.
X86_MACHINE = "-cpu max,la57=off -smp 2"
ARM_MACHINE = "-M virt,virtualization=on,gic-version=3 -cpu cortex-a57"

GUESTS = {guest.name: guest for guest in [
    Guest("x86-6.1", X86, "linux-image-amd64", X86_MACHINE),
    Guest("x86-6.12", X86, "linux-image-6.12-amd64", X86_MACHINE),
    Guest("arm64-6.1", ARM, "linux-image-arm64", f"{ARM_MACHINE} -smp 2"),
    # Each architecture has BPF code of its own, and 6.12 verifies loops in another way than 6.1.
    Guest("arm64-6.12", ARM, "linux-image-6.12-arm64", f"{ARM_MACHINE} -smp 2", "verifier"),
    # It stands for every kernel that is too old for dwell's BPF programs.
    Guest("x86-5.10", X86, "linux-image-amd64", X86_MACHINE, "(guest or old_kernel) and not bpf",
          kernel_release="bullseye"),
    Guest("arm64-16-cpus", ARM, "linux-image-arm64", f"{ARM_MACHINE} -smp 16", "many_cpus"),
    # QEMU counts instructions only while it also tells the time by them, which suits no other test.
    Guest("arm64-icount", ARM, "linux-image-arm64", f"{ARM_MACHINE} -icount shift=0,sleep=off",
          "instructions"),
]}
