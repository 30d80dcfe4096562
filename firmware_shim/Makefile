# BEARSSL and BLST are the two libraries' source trees. docs/firmware.md describes the targets.
OUT ?= build
LIBS ?= $(OUT)
CROSS ?= arm-none-eabi-
FUZZ_CC ?= clang

ifeq ($(and $(BEARSSL),$(BLST)),)
$(error set BEARSSL and BLST to the source trees of BearSSL and blst)
endif

CORE := $(wildcard core/*.c) $(OUT)/p256_table.c
CONTROLS := $(filter-out testing/fuzz.c,$(wildcard testing/*.c))
HEADERS := $(wildcard core/*.h include/*.h testing/*.h) Makefile
STRICT := -std=c11 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wvla -Wmissing-prototypes -Werror \
	-Iinclude -Icore -isystem $(BEARSSL)/inc -isystem $(BEARSSL)/src -isystem $(BLST)/bindings
TESTING := -DPINFOLD_TESTING $(CONTROLS)
SANITIZE := -g -fsanitize=address,undefined -fno-sanitize-recover=all
HOST := -O2 -DPINFOLD_MAX_REQUEST=1048576 -DPINFOLD_STACK_WIPED=65536
M4 := -Os -mcpu=cortex-m4 -mthumb -ffunction-sections -fdata-sections
M4_LINK := -nostartfiles --specs=nano.specs -T ports/qemu/solokey.ld -Wl,--gc-sections,--print-memory-usage
SOLO := $(M4) -mfloat-abi=hard -mfpu=fpv4-sp-d16

BEARSSL_PARTS := $(addprefix $(BEARSSL)/src/, aead/gcm.c hash/sha2small.c hash/ghash_ctmul32.c \
	mac/hmac.c rand/hmac_drbg.c codec/ccopy.c codec/dec32be.c codec/enc32be.c \
	symcipher/aes_ct.c symcipher/aes_ct_enc.c symcipher/aes_ct_ctr.c ec/ec_p256_m31.c \
	ec/ec_secp256r1.c ec/ec_secp384r1.c ec/ec_secp521r1.c ec/ecdsa_i31_bits.c \
	ec/ecdsa_i31_sign_raw.c ec/ecdsa_i31_vrfy_raw.c int/i32_div32.c) $(wildcard $(BEARSSL)/src/int/i31_*.c)
LIBRARY := -fno-builtin -I$(BEARSSL)/inc -I$(BEARSSL)/src $(BEARSSL_PARTS) $(BLST)/src/server.c

.PHONY: host host-test host-sanitized qemu qemu-test solo fuzz
.DELETE_ON_ERROR:

host host-test host-sanitized fuzz: %: $(OUT)/hsm-%
qemu qemu-test: %: $(OUT)/hsm-%.elf
solo: $(OUT)/libpinfold.a

# Each set of libraries becomes one object, from which the linker drops what is not used.
$(LIBS)/host.o:
	mkdir -p $(@D)
	$(CC) -O2 -D__BLST_PORTABLE__ $(LIBRARY) $(BLST)/build/assembly.S -nostdlib -r -o $@

$(LIBS)/p256.o:
	mkdir -p $(@D)
	$(CC) -O2 -I$(BEARSSL)/inc -I$(BEARSSL)/src $(BEARSSL)/src/ec/ec_p256_m31.c \
		$(BEARSSL)/src/codec/ccopy.c -nostdlib -r -o $@

$(LIBS)/m4.o: CPU := $(M4)
$(LIBS)/solo.o: CPU := $(SOLO)
$(LIBS)/m4.o $(LIBS)/solo.o:
	mkdir -p $(@D)
	$(CROSS)gcc $(CPU) -D__BLST_NO_ASM__ $(LIBRARY) -nostdlib -r -o $@

# The table is the same for every target, and is worked out on this machine.
$(OUT)/p256_table.c: tools/make_p256_table.c core/p256_field.c $(HEADERS) $(LIBS)/p256.o
	mkdir -p $(@D)
	$(CC) $(STRICT) -O2 $(filter %.c %.o,$^) -o $(OUT)/make_p256_table
	$(OUT)/make_p256_table > $@

$(OUT)/hsm-qemu-test.elf: EXTRA := $(TESTING)
$(OUT)/hsm-host-sanitized: EXTRA := $(TESTING) $(SANITIZE) -O1

# The build that tests change is made in parts, so that only what changed is compiled again.
PARTS := $(patsubst %.c,$(OUT)/parts/%.o,$(wildcard core/*.c) $(CONTROLS) ports/host/board.c)

$(OUT)/parts/%.o: %.c $(HEADERS)
	mkdir -p $(@D)
	$(CC) $(STRICT) $(HOST) -DPINFOLD_TESTING -c $< -o $@

$(OUT)/hsm-host-test: $(PARTS) $(OUT)/p256_table.c $(LIBS)/host.o
	$(CC) $(STRICT) $(HOST) $^ -o $@

$(OUT)/hsm-host $(OUT)/hsm-host-sanitized: $(CORE) $(HEADERS) $(CONTROLS) ports/host/board.c $(LIBS)/host.o
	mkdir -p $(@D)
	$(CC) $(STRICT) $(HOST) $(EXTRA) $(CORE) ports/host/board.c $(LIBS)/host.o -o $@

$(OUT)/hsm-qemu.elf $(OUT)/hsm-qemu-test.elf: $(CORE) $(HEADERS) $(CONTROLS) \
		$(wildcard ports/qemu/*) $(LIBS)/m4.o
	mkdir -p $(@D)
	$(CROSS)gcc $(STRICT) $(M4) $(EXTRA) $(CORE) ports/qemu/board.c $(LIBS)/m4.o $(M4_LINK) -o $@

$(OUT)/libpinfold.a: $(CORE) $(HEADERS) $(LIBS)/solo.o
	mkdir -p $(@D)
	$(CROSS)gcc $(STRICT) $(SOLO) $(CORE) $(LIBS)/solo.o -nostdlib -r -o $(OUT)/pinfold.o
	$(CROSS)objcopy --wildcard --keep-global-symbol='pinfold_*' $(OUT)/pinfold.o
	$(CROSS)ar rcs $@ $(OUT)/pinfold.o

$(OUT)/hsm-fuzz: $(CORE) $(HEADERS) testing/fuzz.c $(LIBS)/host.o
	mkdir -p $(@D)
	$(FUZZ_CC) $(STRICT) -O1 $(SANITIZE) -fsanitize=fuzzer $(CORE) testing/fuzz.c $(LIBS)/host.o -o $@
