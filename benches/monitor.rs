//! The operations of TrustVisor's Tables 2 and 3.

use std::hint::black_box;
use std::time::Instant;

use criterion::{Criterion, criterion_group, criterion_main};
use getrandom::SysRng;
use memward::{Config, Key, Memory, Ram};
use memward_monitor::platform::SoftwarePlatform;
use memward_monitor::{
    AppId, Context, Digest, Error, Firmware, Guest, GuestAddress, Image, Layout, Monitor, Nonce,
    Pcr, PcrValues, Routine, Span,
};

const BUFFER: GuestAddress = GuestAddress(0);
const MODULE: GuestAddress = GuestAddress(0x1_0000);
const SECRET_LEN: u64 = 1024;
const KEY: [u8; 32] = [7; 32];

const ECHO: Routine = Routine::new("echo", |_, input| Ok(input.to_vec()));

/// Each repeats one operation of the micro-TPM as often as its input says.
const MICRO_TPM: [Routine; 5] = [
    Routine::new("extend", |module, times| {
        repeat(module, times, |module| module.extend(Pcr::R1, black_box(Digest::ZERO)))
    }),
    Routine::new("read", |module, times| repeat(module, times, |module| module.pcr(Pcr::R1))),
    Routine::new("seal", |module, times| {
        repeat(module, times, |module| module.seal(&KEY, PcrValues::new()).unwrap())
    }),
    Routine::new("unseal", |module, times| {
        let (blob, creator) = (module.seal(&KEY, PcrValues::new())?, module.module().measurement);
        repeat(module, times, |module| module.unseal(&blob, creator).unwrap())
    }),
    Routine::new("quote", |module, times| {
        repeat(module, times, |module| module.quote(Nonce([1; 32]), &[], &KEY))
    }),
];

fn registration(criterion: &mut Criterion) {
    for kib in [4, 16, 64] {
        let constants = vec![1; (kib << 10) - SECRET_LEN as usize - 32];
        let (mut monitor, app, layout) =
            load(&Image::new(SECRET_LEN).constants(&constants).entry(ECHO));
        let mut cycle = || {
            let start = Instant::now();
            let id = monitor.register(app, &layout).unwrap();
            let registered = Instant::now();
            monitor.unregister(app, id).unwrap();
            [registered - start, registered.elapsed()]
        };
        // Unregistration wipes only the secret section, which is the same at each size.
        let parts = ["register", "unregister"].into_iter().enumerate();
        for (part, name) in parts.take(if kib == 4 { 2 } else { 1 }) {
            criterion.bench_function(&format!("monitor/{name}/{kib}KiB"), |bencher| {
                bencher.iter_custom(|times| (0..times).map(|_| cycle()[part]).sum());
            });
        }
    }
}

fn invocation(criterion: &mut Criterion) {
    let (mut monitor, app, layout) = load(&Image::new(0).entry(ECHO));
    monitor.register(app, &layout).unwrap();
    for kib in [0, 4, 8, 16, 32] {
        let (guest, buffer) = (Guest::App(app), Span::new(BUFFER, kib << 10));
        criterion.bench_function(&format!("monitor/invoke/{kib}KiB"), |bencher| {
            bencher.iter(|| monitor.invoke(guest, layout.entries[0], buffer, buffer).unwrap());
        });
    }
}

fn micro_tpm(criterion: &mut Criterion) {
    let (mut monitor, app, layout) = load(&MICRO_TPM.into_iter().fold(Image::new(0), Image::entry));
    monitor.register(app, &layout).unwrap();
    for (routine, entry) in MICRO_TPM.iter().zip(layout.entries) {
        criterion.bench_function(&format!("monitor/{}", routine.name()), |bencher| {
            bencher.iter_custom(|times| {
                monitor.write(Guest::App(app), BUFFER, &times.to_le_bytes()).unwrap();
                let start = Instant::now();
                monitor.invoke(Guest::App(app), entry, Span::new(BUFFER, 8), Span::EMPTY).unwrap();
                start.elapsed()
            });
        });
    }
}

fn repeat<R>(
    module: &mut Context,
    times: &[u8],
    operation: impl Fn(&mut Context) -> R,
) -> Result<Vec<u8>, Error> {
    for _ in 0..u64::from_le_bytes(times.try_into().unwrap()) {
        black_box(operation(black_box(module)));
    }
    Ok(Vec::new())
}

/// A monitor, and an application that has loaded `image`.
fn load(image: &Image) -> (Monitor<'static>, AppId, Layout) {
    let config = Config::new(1 << 20);
    let memory = Memory::new(Ram::new(config.backend_len().unwrap()), &config).unwrap();
    let platform = SoftwarePlatform::new(&Key::from_bytes(&KEY), 0, &mut SysRng).unwrap();
    let firmware = Firmware::new("bench", &[&MICRO_TPM[..], &[ECHO]].concat()).unwrap();
    let mut monitor = Monitor::launch(platform, memory, &firmware).unwrap();
    let app = monitor.add_app(Span::new(BUFFER, 1 << 20)).unwrap();
    monitor.write(Guest::App(app), MODULE, &image.public_section()).unwrap();
    (monitor, app, image.layout(MODULE))
}

criterion_group! {
    name = benches;
    config = memward_benches::criterion();
    targets = registration, invocation, micro_tpm
}
criterion_main!(benches);
