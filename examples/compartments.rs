//! Two tenants use every service of an untrusted OS. Then the OS turns on them, and fails.

use std::error::Error;

use getrandom::SysRng;
use memward::backend::OutOfBounds;
use memward::{Backend, Key, Ram};
use memward_compartment::os::{self, Context, Os, Pager, PagerError, Process};
use memward_compartment::{
    Config, Inside, Processor, ProcessorKey, Program, Register, Scheme, Tenant, VirtualAddress,
};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
type Refusal = memward_compartment::Error<PagerError<OutOfBounds>>;

/// Whether an attack gave the OS what it wanted, or what the processor said.
type Attack = fn(&mut Os<Ram>, &App) -> Result<bool>;

// In private memory.
const BALANCE: VirtualAddress = VirtualAddress(0x1000);
const FEES: VirtualAddress = VirtualAddress(0x2000);
const SAVE_AREA: VirtualAddress = VirtualAddress(0x3000);

// In the NULL compartment.
const MAILBOX: VirtualAddress = VirtualAddress(0);
const CONTEXT: Context = Context(VirtualAddress(0x1000));

const A0: Register = Register::GENERAL[4];
const S0: Register = Register::GENERAL[16];

const BANK_BALANCE: u64 = 1_000_000_007;

/// A process as the OS knows it, and its code, which the OS does not have.
struct App {
    process: Process,
    program: Program,
    code: Tenant,
}

fn main() -> Result {
    services()?;
    println!();
    let attacks: [(&str, Attack); 8] = [
        ("read a register", read_register),
        ("forge a register", forge_register),
        ("swap registers", swap_registers),
        ("replay a register", replay_register),
        ("read memory", read_memory),
        ("forge memory", forge_memory),
        ("swap lines", swap_lines),
        ("replay a line", replay_line),
    ];
    for (name, attack) in attacks {
        let refusal = attempt(Scheme::CounterTree, attack)?.expect("the processor refuses");
        println!("{name:<18} {refusal}");
    }
    assert_eq!(attempt(Scheme::Xom, replay_line)?, None);
    println!("\nUnder the paper's own scheme, the replayed line is accepted.");
    Ok(())
}

fn services() -> Result {
    // With one compartment key, the two tenants must take turns in the table.
    let (mut os, key) = boot(Scheme::CounterTree, 1)?;
    let bank = install(&mut os, &key, BANK_BALANCE)?;
    let shop = install(&mut os, &key, 250)?;

    run(&mut os, &bank)?.xld(S0, BALANCE)?;
    assert_eq!(os.enter(shop.process), Err(os::Error::MustWait));
    assert_eq!(run(&mut os, &bank)?.get(S0)?, BANK_BALANCE);
    println!("context switch     the shop waits while the bank is inside; its registers return");

    os.signal(bank.process, CONTEXT)?;
    let mut handler = os.processor_mut().handler(&bank.code)?;
    let balance = handler.interrupted(S0, CONTEXT.saved(S0))?;
    handler.set_interrupted(S0, CONTEXT.saved(S0), balance + 3)?;
    handler.xexit()?;
    let mut inside = run(&mut os, &bank)?;
    assert_eq!(inside.get(S0)?, BANK_BALANCE + 3);
    println!("signal             the handler reads and changes an interrupted register");

    inside.set(A0, 144)?;
    inside.call_out(SAVE_AREA, &[A0])?;
    let library = os.processor_mut();
    assert_eq!(library.get(S0)?, 0);
    let root = library.get(A0)?.isqrt();
    library.set(A0, root)?;
    let mut inside = run(&mut os, &bank)?;
    inside.come_back(SAVE_AREA, &[A0])?;
    assert_eq!((inside.get(A0)?, inside.get(S0)?), (12, BANK_BALANCE + 3));
    println!("library call       unprotected code sees its argument and nothing else");

    inside.xmvtn(A0)?;
    inside.sd(A0, MAILBOX)?;
    inside.xexit()?;
    os.share(bank.process, shop.process)?;
    let mut inside = run(&mut os, &shop)?;
    inside.ld(A0, MAILBOX)?;
    inside.xmvfn(A0)?;
    assert_eq!(inside.get(A0)?, 12);
    println!("sharing            the shop gets the result through the NULL compartment");

    let before = os.frame(shop.process, BALANCE)?.expect("a reclaim wrote the page back");
    os.page_out(shop.process, BALANCE)?;
    assert_eq!(balance_of(&mut os, &shop)?, 250);
    let after = os.frame(shop.process, BALANCE)?.expect("the page is in use");
    assert_ne!(before, after);
    println!(
        "paging             a page leaves frame {} and returns to frame {}",
        before.0, after.0
    );

    let space = os.reserve_space()?;
    run(&mut os, &shop)?.fork(SAVE_AREA, space)?;
    let (process, program) = (os.fork(shop.process, space)?, shop.program.clone());
    let branch = App { process, code: program.tenant(space), program };
    let mut inside = run(&mut os, &branch)?;
    inside.come_back(SAVE_AREA, &[])?;
    inside.xsd(A0, BALANCE)?;
    run(&mut os, &shop)?.come_back(SAVE_AREA, &[])?;
    assert_eq!((balance_of(&mut os, &shop)?, balance_of(&mut os, &branch)?), (250, 12));
    println!("fork               the child inherits registers and memory, then goes its own way");

    os.kill(branch.process)?;
    run(&mut os, &shop)?.xexit()?;
    assert_eq!(balance_of(&mut os, &bank)?, BANK_BALANCE);
    let reclaims = os.stats().reclaims.count;
    assert!(reclaims > 1);
    println!("key table          its one entry changed hands {reclaims} times");
    Ok(())
}

/// Runs `attack` on a new machine, where the bank has just been interrupted with its balance in a
/// register. Returns the processor's refusal, or `None` if the attack worked.
fn attempt(scheme: Scheme, attack: Attack) -> Result<Option<Refusal>> {
    let (mut os, key) = boot(scheme, 2)?;
    let bank = install(&mut os, &key, BANK_BALANCE)?;
    let mut inside = run(&mut os, &bank)?;
    inside.xld(S0, BALANCE)?;
    inside.set(A0, 5)?;
    inside.xsd(A0, FEES)?;
    steal_context(&mut os)?;
    match attack(&mut os, &bank) {
        Ok(true) => Ok(None),
        Ok(false) => Err("the attack was not noticed".into()),
        Err(refusal) => Ok(Some(*refusal.downcast()?)),
    }
}

fn read_register(os: &mut Os<Ram>, _: &App) -> Result<bool> {
    Ok(is_in_ram(os, BANK_BALANCE) || os.processor_mut().get(S0)? == BANK_BALANCE)
}

fn forge_register(os: &mut Os<Ram>, _: &App) -> Result<bool> {
    let cpu = os.processor_mut();
    cpu.set(Register::SCRATCH, 0)?;
    cpu.sd(Register::SCRATCH, CONTEXT.saved(S0))?;
    Ok(CONTEXT.restore(cpu, S0).map(|()| true)?)
}

fn swap_registers(os: &mut Os<Ram>, _: &App) -> Result<bool> {
    CONTEXT.restore(os.processor_mut(), A0)?;
    Ok(os.processor_mut().xdec(S0, Register::SCRATCH).map(|()| true)?)
}

fn replay_register(os: &mut Os<Ram>, bank: &App) -> Result<bool> {
    let space = os.reserve_space()?;
    os.processor_mut().select_space(space)?;
    CONTEXT.save(os.processor_mut(), S0)?;
    run(os, bank)?.set(S0, 0)?;
    os.suspend()?;
    os.processor_mut().select_space(space)?;
    Ok(CONTEXT.restore(os.processor_mut(), S0).map(|()| true)?)
}

fn read_memory(os: &mut Os<Ram>, bank: &App) -> Result<bool> {
    os.processor_mut().select_space(bank.process.space())?;
    Ok(is_in_ram(os, BANK_BALANCE) || os.processor_mut().ld(A0, BALANCE).map(|()| true)?)
}

fn forge_memory(os: &mut Os<Ram>, bank: &App) -> Result<bool> {
    let mut line = stored(os, bank, BALANCE)?;
    line[0][0] ^= 1;
    plant(os, bank, BALANCE, &line)?;
    Ok(balance_of(os, bank)? != BANK_BALANCE)
}

fn swap_lines(os: &mut Os<Ram>, bank: &App) -> Result<bool> {
    let fees = stored(os, bank, FEES)?;
    plant(os, bank, BALANCE, &fees)?;
    Ok(balance_of(os, bank)? != BANK_BALANCE)
}

fn replay_line(os: &mut Os<Ram>, bank: &App) -> Result<bool> {
    let rich = stored(os, bank, BALANCE)?;
    run(os, bank)?.xsd(A0, BALANCE)?;
    os.page_out(bank.process, BALANCE)?;
    plant(os, bank, BALANCE, &rich)?;
    Ok(balance_of(os, bank)? == BANK_BALANCE)
}

/// Interrupts the bank, saves two of its registers at [`CONTEXT`], and empties the cache.
fn steal_context(os: &mut Os<Ram>) -> Result {
    let space = os.reserve_space()?;
    let cpu = os.processor_mut();
    cpu.select_space(space)?;
    CONTEXT.save(cpu, S0)?;
    CONTEXT.save(cpu, A0)?;
    Ok(cpu.clear_caches()?)
}

fn is_in_ram(os: &Os<Ram>, value: u64) -> bool {
    os.processor().backend().backend().windows(8).any(|bytes| bytes == value.to_le_bytes())
}

/// The line at `address` and its tag, as the pager holds them.
fn stored(os: &mut Os<Ram>, app: &App, address: VirtualAddress) -> Result<Vec<Vec<u8>>> {
    let extents = os.processor().locate(app.process.space(), address)?;
    let read = extents.into_iter().map(|extent| {
        let mut bytes = vec![0; extent.len];
        os.processor_mut().backend_mut().read(extent.at, &mut bytes)?;
        Ok(bytes)
    });
    read.collect()
}

fn plant(os: &mut Os<Ram>, app: &App, address: VirtualAddress, line: &[Vec<u8>]) -> Result {
    let extents = os.processor().locate(app.process.space(), address)?;
    for (extent, bytes) in extents.into_iter().zip(line) {
        os.processor_mut().backend_mut().write(extent.at, bytes)?;
    }
    Ok(())
}

fn boot(scheme: Scheme, compartment_keys: usize) -> Result<(Os<Ram>, ProcessorKey)> {
    let config = Config::new(1 << 30, 1024).scheme(scheme).compartment_keys(compartment_keys);
    let key = ProcessorKey::new(&Key::generate(&mut SysRng)?);
    let pager = Pager::new(Ram::new(1 << 20), &config, 64)?;
    Ok((Os::new(Processor::new(pager, &config, &key, &mut SysRng)?)?, key))
}

/// A vendor seals a program for this processor, and the OS starts it.
fn install(os: &mut Os<Ram>, key: &ProcessorKey, balance: u64) -> Result<App> {
    let program = Program::new(Key::generate(&mut SysRng)?);
    let image = program.seal(BALANCE, &balance.to_le_bytes(), key.public(), &mut SysRng)?;
    let process = os.spawn(&image)?;
    Ok(App { process, code: program.tenant(process.space()), program })
}

fn run<'a>(os: &'a mut Os<Ram>, app: &App) -> Result<Inside<'a, Pager<Ram>>> {
    os.enter(app.process)?;
    Ok(os.processor_mut().inside(&app.code)?)
}

fn balance_of(os: &mut Os<Ram>, app: &App) -> Result<u64> {
    let mut bytes = [0; 8];
    run(os, app)?.read(BALANCE, &mut bytes)?;
    Ok(u64::from_le_bytes(bytes))
}
