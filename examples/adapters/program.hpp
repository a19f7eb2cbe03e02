#pragma once

#include <exception>
#include <iostream>
#include <string>

#include <sluice/sluice.hpp>

/// The whole of an example's `main`: loads the rule file, and serves on the port.
inline int run_example(int argc, char** argv, void (*serve)(sluice::Engine&, int port)) {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " RULES PORT\n";
    return 2;
  }
  try {
    sluice::Engine engine;
    engine.load(sluice::read_rules(argv[1]));
    serve(engine, std::stoi(argv[2]));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
