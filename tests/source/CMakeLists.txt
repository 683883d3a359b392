sdt_tests(sources SOURCES agreement_test.cpp random_markers.cpp random_questions.cpp
          NEEDS sdt-trace LABEL engine)
