//! Reads the certificates that TLS clients trust or show. Whether a file adds to the system's
//! authorities or replaces them is for each client to say.

use std::error::Error;
use std::path::Path;

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// Never none.
pub fn in_file(path: &Path) -> Result<Vec<CertificateDer<'static>>, Box<dyn Error>> {
    let all: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
    if all.is_empty() { Err("it holds no certificate in PEM".into()) } else { Ok(all) }
}

/// It fails if any of the file's cannot be used.
pub fn authorities_in(path: &Path) -> Result<RootCertStore, Box<dyn Error>> {
    let mut roots = RootCertStore::empty();
    in_file(path)?.into_iter().try_for_each(|it| roots.add(it))?;
    Ok(roots)
}

/// Those that can be used, which may be none.
pub fn system_authorities() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

/// Words the fault that rustls gives only as a code, and that `openssl req -x509` leads to.
pub fn reworded(fault: &str) -> String {
    let words = "it is an authority's, which cannot also be a server's own; \
        make the server one with `basicConstraints=CA:FALSE`";
    fault.replace("Other(OtherError(CaUsedAsEndEntity))", words)
}
