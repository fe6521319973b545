# scripts/simulate runs this in a build directory, and sets `root`. It needs no Open MPI.
VPATH = $(root)/tools/simulate $(root)/net
flags = -O2 -Wall -Wextra -Wshadow -MMD -MP -I$(root)
objects = main.o rank.o network.o simgrid.o incremental.o schedule.o choice.o map.o

simulate: $(objects)
	$(CXX) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs simgrid)

%.o: %.c
	$(CC) -std=gnu11 $(flags) $(CFLAGS) -c -o $@ $<

%.o: %.cpp
	$(CXX) -std=gnu++17 $(flags) $(shell pkg-config --cflags simgrid) $(CXXFLAGS) -c -o $@ $<

-include $(objects:.o=.d)
