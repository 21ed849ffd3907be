//! TrustVisor's certificate authority: a signing key is made inside a module, sealed, recovered
//! after a restart and used to sign, and a remote verifier accepts the result.
//!
//! `cargo run -p memward-examples --example attested_signer`

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use getrandom::SysRng;
use memward::{Config, Key, Memory, Ram};
use memward_monitor::platform::{Platform, SoftwarePlatform};
use memward_monitor::{
    AppId, Context, Error, Firmware, Guest, GuestAddress, Image, Invocation, Layout, Monitor,
    Nonce, PcrValues, Rejection, Routine, Span, Verifier,
};
use zeroize::Zeroizing;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Makes a key, and gives it out sealed.
const GENERATE: Routine = Routine::new("generate", |module, _| {
    let mut key = Zeroizing::new([0; 32]);
    module.random(&mut *key)?;
    module.seal(&*key, PcrValues::new())
});

/// Takes a sealed key into the secret section, after a byte that says that one is there.
const RECOVER: Routine = Routine::new("recover", |module, blob| {
    let key = module.unseal(blob, module.module().measurement)?;
    let secret = module.layout().secret.start;
    module.write(secret + 1, &key)?;
    module.write(secret, &[1]).map(|()| Vec::new())
});

/// Takes a nonce and a message. Gives the public key and the signature, then a quote of them.
const SIGN: Routine = Routine::new("sign", |module, input| {
    let (nonce, message) = input.split_first_chunk().ok_or(Error::Refused("no nonce".into()))?;
    let key = recovered_key(module)?;
    let output = [&key.verifying_key().to_bytes()[..], &key.sign(message).to_bytes()].concat();
    let quote = module.quote(Nonce(*nonce), &[], &output);
    Ok([output, quote].concat())
});

fn recovered_key(module: &mut Context) -> Result<SigningKey, Error> {
    let mut secret = Zeroizing::new([0; 33]);
    module.read(module.layout().secret.start, &mut *secret)?;
    match &*secret {
        [1, key @ ..] => Ok(SigningKey::from_bytes(key)),
        _ => Err(Error::Refused("no key has been recovered".into())),
    }
}

fn main() -> Outcome<()> {
    let firmware = Firmware::new("signer 1.0", &[GENERATE, RECOVER, SIGN])?;
    let signer = Image::new(33).entry(GENERATE).entry(RECOVER).entry(SIGN).closed();
    let mut platform = SoftwarePlatform::new(&Key::generate(&mut SysRng)?, 0, &mut SysRng)?;
    let verifier = Verifier::new(platform.identity(), firmware.measurement(), signer.measurement());

    let blob = Host::boot(&mut platform, &firmware, &signer)?.call(GENERATE, &[])?;
    println!("made a key in the module {}, and sealed it", signer.measurement());

    let changed = signer.clone().constants(b"back door");
    let theft = Host::boot(&mut platform, &firmware, &changed)?.call(RECOVER, &blob);
    assert!(matches!(theft, Err(Error::Rejected(Rejection::Pcrs))));
    println!("a changed module cannot recover it");

    let mut host = Host::boot(&mut platform, &firmware, &signer)?;
    host.call(RECOVER, &blob)?;
    let peek = host.monitor.read(Guest::Os, host.layout.secret.start, &mut [0; 33]);
    assert!(matches!(peek, Err(Error::Denied { .. })));
    println!("recovered it after a restart; the operating system cannot read it");

    // The remote party sends a nonce and a message, and the host answers with two quotes.
    let (nonce, message) = (Nonce::generate(&mut SysRng)?, b"this key belongs to example.org");
    let input = [&nonce.0[..], message].concat();
    let reply = host.call(SIGN, &input)?;
    let (output, module_quote) = reply.split_at(96);
    let platform_quote = host.monitor.platform_quote(nonce)?;

    let verify = |nonce, input: &[u8], output: &[u8]| {
        let invocation = Invocation::new(SIGN.name(), input, output);
        verifier.verify(nonce, &invocation, &platform_quote, module_quote)
    };
    verify(nonce, &input, output)?;
    let (key, signature) = output.split_at(32);
    VerifyingKey::try_from(key)?.verify_strict(message, &Signature::from_slice(signature)?)?;
    println!("the verifier accepts the key and its signature");

    let next_nonce = Nonce::generate(&mut SysRng)?;
    assert!(matches!(verify(next_nonce, &input, output), Err(Rejection::Nonce(_))));
    assert_eq!(verify(nonce, b"another message", output), Err(Rejection::Input));
    assert_eq!(verify(nonce, &input, &[0; 96]), Err(Rejection::Output));
    println!("it refuses a stale nonce, a changed input and a changed output");
    Ok(())
}

/// The untrusted side: one application with one module.
struct Host<'a> {
    monitor: Monitor<'a>,
    app: AppId,
    image: Image,
    layout: Layout,
}

impl<'a> Host<'a> {
    fn boot(
        platform: &'a mut SoftwarePlatform,
        firmware: &Firmware,
        image: &Image,
    ) -> Outcome<Self> {
        let config = Config::new(1 << 20);
        let memory = Memory::new(Ram::new(config.backend_len()?), &config)?;
        let mut monitor = Monitor::launch(platform, memory, firmware)?;
        let app = monitor.add_app(Span::new(GuestAddress(0), 0x1_0000))?;
        let layout = image.layout(GuestAddress(0x8000));
        monitor.write(Guest::App(app), layout.public.start, &image.public_section())?;
        monitor.register(app, &layout)?;
        Ok(Self { monitor, app, image: image.clone(), layout })
    }

    fn call(&mut self, routine: Routine, input: &[u8]) -> Result<Vec<u8>, Error> {
        let entry = self.image.address_of(routine, self.layout.public.start).expect("an entry");
        let (app, buffer) = (Guest::App(self.app), Span::new(GuestAddress(0), 0x1000));
        self.monitor.write(app, buffer.start, input)?;
        let input = Span::new(buffer.start, input.len() as u64);
        let mut output = vec![0; self.monitor.invoke(app, entry, input, buffer)?];
        self.monitor.read(app, buffer.start, &mut output)?;
        Ok(output)
    }
}
