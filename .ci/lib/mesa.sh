# The Mesa of Debian 13, which is stable, so that its known failures last. Needs packages.sh.

# install_mesa FOLDER [PACKAGE]...: unpacks rusticl, and sets `mesa_root`.
install_mesa() {
    mesa_root=$POLYQUEUE_RUNTIMES/$1/root
    if [ ! -e "$POLYQUEUE_RUNTIMES/$1/.complete" ]; then
        debian_init "$1" trixie
        debian_apt "$1" apt-get -qq install -y -d --no-install-recommends mesa-opencl-icd "${@:2}"
        debian_unpack "$1"
    fi
    # It looks for clang's headers in lib/ above its own folder.
    ln -sfn . "$mesa_root/usr/lib/lib"
    export OCL_ICD_VENDORS=libRusticlOpenCL.so.1
}
