# Builds the test-only stand-ins, for x86-64 Linux. .ci/cuda and .ci/metal call it.
#
#   make OUT=DIR CUDA_INCLUDE=DIR cuda    libcuda.so.1 and libcublasLt.so.12
#   make OUT=DIR metal                    libmsl.so and its kernels
#   make OUT=DIR address-spaces           clang's check of the MSL
#   make OUT=DIR PTXAS=FILE assemble      every PTX file, for every architecture
#
# Generated files are often rewritten unchanged, so their times mean nothing. Targets depend on
# copies in OUT instead, which are rewritten only when their text changes.

generated := ../../backend/internal/gpu
metal := $(basename $(notdir $(wildcard $(generated)/msl/generated/*)))
interpreter := ptx warp arithmetic transfers tensor_cores
architectures := sm_75 sm_80 sm_90 sm_120

common := -std=c++20 -fPIC -march=x86-64-v3 -fno-strict-aliasing -fno-math-errno -U_FORTIFY_SOURCE -fcf-protection=none -fno-stack-protector
linking := -shared -Wl,-Bsymbolic,--no-undefined,-rpath,'$$ORIGIN' -L$(OUT)
# Products are fused as a GPU's are, and a misaligned access faults as it does there.
kernel := $(common) $(linking) -O1 -fexpensive-optimizations -fvisibility=hidden -fno-exceptions -Wno-attributes \
	-fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error

.PHONY: cuda metal address-spaces assemble always
.SECONDARY:
.DELETE_ON_ERROR:

cuda: $(OUT)/libcuda.so.1
metal: $(OUT)/libmsl.so $(metal:%=$(OUT)/metal/%.so)
address-spaces: $(metal:%=$(OUT)/metal/%.checked)
# A test of the CUDA backend assembles the tuned kernels, and reads the result.
assemble: $(patsubst ../../%.ptx,$(OUT)/ptx/%.assembled,$(shell grep -rl --include='*.ptx' '^.target sm_75' ../../backend* ../../examples))

define copy-if-changed
	@mkdir -p $(@D)
	@cat $(1) | cmp -s - $@ || cat $(1) >$@
endef

$(OUT)/headers.txt: always
	$(call copy-if-changed,Makefile *.h)

# The kernels take minutes to compile, so they depend on no more than they include.
$(OUT)/kernels.txt: always
	$(call copy-if-changed,metal_kernel.cc fibers.h include/*)

$(OUT)/objects/%.cc: %.cc always
	$(call copy-if-changed,$<)

speed := -O1
$(patsubst %,$(OUT)/objects/%.o,fibers warp arithmetic transfers tensor_cores): speed := -O3 -fno-trapping-math -fno-semantic-interposition

$(OUT)/objects/%.o: $(OUT)/objects/%.cc $(OUT)/headers.txt
	$(CXX) $(common) $(speed) -Wall -Wextra -Werror $(CUDA_INCLUDE:%=-isystem %) -c -o $@ $*.cc

$(OUT)/libcuda.so.1: $(patsubst %,$(OUT)/objects/%.o,libcuda $(interpreter) fault memory)
	$(CXX) $(linking) -o $@ $^
	ln -sf libcuda.so.1 $(OUT)/libcublasLt.so.12

$(OUT)/libmsl.so: $(patsubst %,$(OUT)/objects/%.o,libmsl fibers fault memory)
	$(CXX) $(linking) -o $@ $^

$(OUT)/ptx/%.ptx: ../../%.ptx always
	$(call copy-if-changed,$<)

$(OUT)/metal/%.metal: $(generated)/msl/generated/%.metal always
	$(call copy-if-changed,$<)

# In MSL one word both declares shared memory and qualifies pointers to it. C++ needs two.
$(OUT)/metal/%.so: $(OUT)/metal/%.metal $(OUT)/kernels.txt | $(OUT)/libmsl.so
	sed -E 's/^(\s*)threadgroup (\w+ \w+;)/\1STANDIN_SHARED \2/' $< >$<.cc
	$(CXX) $(kernel) -Iinclude -DSOURCE='"$<.cc"' -DENTRY=weft_$* -o $@ metal_kernel.cc -lmsl

# C++ for OpenCL has the same address spaces as Metal.
$(OUT)/metal/%.checked: $(OUT)/metal/%.metal $(OUT)/kernels.txt
	clang -x clcpp -cl-no-stdinc -fsyntax-only -Iinclude -Werror -Wno-unknown-attributes -Wno-tautological-compare $<
	touch $@

$(OUT)/ptx/%.assembled: $(OUT)/ptx/%.ptx
	set -e; for arch in $(architectures); do $(PTXAS) --warning-as-error --gpu-name $$arch -o /dev/null $<; done
	touch $@
